-- name: related
-- Those with the keys $2, those with the ids $3, and $4 with their successors.
WITH RECURSIVE successors (id) AS (
    SELECT unnest($4::text[]) COLLATE "C"
    UNION SELECT (SELECT superseded_by FROM memories WHERE project_id = $1 AND id = successors.id) COLLATE "C"
    FROM successors
)
SELECT id FROM memories WHERE project_id = $1 AND key = ANY($2)
UNION SELECT unnest($3::text[]) COLLATE "C"
UNION SELECT id FROM successors WHERE id IS NOT NULL;

-- name: earlier
SELECT * FROM revisions WHERE project_id = $1 AND memory_id = ANY($2);

-- name: count_revisions
UPDATE memories m SET revision = given.revision FROM unnest($2::text[], $3::int[]) AS given (id, revision)
WHERE (m.project_id, m.id) = ($1, given.id) AND m.revision < given.revision;

-- name: injections
SELECT session_id, n, at, event, subagent FROM injections WHERE project_id = $1 AND session_id = ANY($2);

-- name: times
SELECT session_id, n, at FROM messages
WHERE project_id = $1 AND (session_id, n) IN (SELECT * FROM unnest($2::text[], $3::int[]));
