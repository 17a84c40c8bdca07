-- name: related
SELECT id FROM memories WHERE project_id = $1 AND key = ANY($2) UNION SELECT unnest($3::text[]) COLLATE "C";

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
