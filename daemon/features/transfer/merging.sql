-- name: overlap
SELECT count(*) AS memories, count(same.id) AS same_id, count(rival.id) AS same_key
FROM memories m
LEFT JOIN memories same ON same.project_id = $2 AND same.id = m.id
LEFT JOIN memories rival ON rival.project_id = $2 AND (rival.key, rival.kind) = (m.key, m.kind)
    AND rival.superseded_by IS NULL AND m.superseded_by IS NULL AND same.id IS NULL
WHERE m.project_id = $1;

-- name: move_log
-- Without `change`: subscribers hear of each change once, as it is restored.
INSERT INTO events (project_id, seq, action, memory_id, actor, note, request_id, at)
SELECT $2, $3 + seq, action, memory_id, actor, note,
    nullif(request_id, (SELECT request_id FROM events WHERE project_id = $2 AND request_id = e.request_id)), at
FROM events e WHERE project_id = $1;
