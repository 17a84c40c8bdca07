-- name: find
SELECT project_id, name, seq, epoch FROM projects WHERE name = $1;

-- name: lock_counter
SELECT project_id, name, seq, epoch FROM projects WHERE name = $1 FOR NO KEY UPDATE;

-- name: lock_whole
SELECT project_id, name, seq, epoch FROM projects WHERE name = $1 FOR UPDATE;

-- name: other_case
SELECT name FROM projects WHERE lower(name) = lower($1) AND name <> $1 ORDER BY name LIMIT 1;

-- name: summaries
SELECT name, (SELECT count(*) FROM memories WHERE project_id = p.project_id) AS memories,
    (SELECT at FROM events WHERE project_id = p.project_id AND seq = p.seq) AS written_at
FROM projects p ORDER BY name;

-- name: last_written
SELECT project_id, name, seq, epoch FROM projects p
ORDER BY (SELECT at FROM events WHERE project_id = p.project_id AND seq = p.seq) DESC NULLS LAST LIMIT 1;
