-- name: note_dry_run
INSERT INTO dry_runs SELECT project_id, $2, $3 FROM projects WHERE project_id = $1
ON CONFLICT (project_id, digest) DO UPDATE SET reach = $3;

-- name: take_dry_run
DELETE FROM dry_runs WHERE project_id = $1 AND digest = $2 RETURNING reach;

-- name: other_names
SELECT ARRAY['key', 'change', a.value] AS name
FROM anchors a JOIN memories m ON (m.project_id, m.id) = ($1, a.memory_id)
WHERE a.project_id = $1 AND a.memory_id = ANY($2) AND a.type = 'commit' AND m.kind = 'change'
UNION ALL
SELECT ARRAY['request', request_id] FROM events
WHERE project_id = $1 AND memory_id = ANY($2) AND request_id IS NOT NULL;

-- name: delete
-- The audit log keeps who did what and when, without the words. The rest goes with the memories' rows.
WITH logged AS (
    UPDATE events SET note = NULL, change = NULL WHERE project_id = $1 AND memory_id = ANY($2)
), fingerprints AS (
    DELETE FROM footprints WHERE project_id = $1 AND sha IN (
        SELECT a.value FROM anchors a JOIN memories m ON (m.project_id, m.id) = ($1, a.memory_id)
        WHERE a.project_id = $1 AND a.memory_id = ANY($2) AND a.type = 'commit' AND m.kind = 'change'
    )
)
DELETE FROM memories WHERE project_id = $1 AND id = ANY($2);

-- name: blank
UPDATE messages SET text = $4, paths = '{}'
WHERE project_id = $1 AND (session_id, n) IN (SELECT * FROM unnest($2::text[], $3::int[]));

-- name: blank_injections
UPDATE injections SET text = $4
WHERE project_id = $1 AND (session_id, n) IN (SELECT * FROM unnest($2::text[], $3::int[]));

-- name: clipped_titles
-- A conversation's title may end in the middle of the words.
UPDATE sessions s SET title = $3 WHERE project_id = $1 AND id = ANY($2) AND (
    SELECT strpos(text, $3) > 0 FROM messages
    WHERE project_id = $1 AND session_id = s.id AND role = 'user' ORDER BY n LIMIT 1
);

-- name: drop_revisions
DELETE FROM revisions WHERE project_id = $1 AND memory_id = ANY($2);
