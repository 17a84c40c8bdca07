-- name: touch
INSERT INTO sessions AS s (project_id, id, agent, branch, started_at, updated_at)
VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (project_id, id) DO UPDATE SET
    agent = coalesce(s.agent, $3), branch = coalesce($4, s.branch),
    started_at = least(s.started_at, $5), updated_at = greatest(s.updated_at, $6)
RETURNING *;

-- name: known
SELECT key FROM messages WHERE project_id = $1 AND session_id = $2 AND key = ANY($3);

-- name: insert
INSERT INTO messages (project_id, session_id, n, key, role, text, tool, call_id, paths, failed, at)
SELECT $1, $2, n, key, role, text, tool, call_id, paths, failed, at
FROM jsonb_populate_recordset(NULL::messages, $3);

-- name: open_stretch
SELECT * FROM messages WHERE project_id = $1 AND session_id = $2 AND n >= $3 ORDER BY n;

-- name: grown
UPDATE sessions SET messages = $3, open_from = $4, title = coalesce(nullif(title, ''), $5)
WHERE project_id = $1 AND id = $2;

-- name: position
UPDATE sessions SET position = coalesce($3, position) WHERE project_id = $1 AND id = $2
RETURNING messages, position;
