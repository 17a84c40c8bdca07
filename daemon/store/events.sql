-- name: after
SELECT seq, memory_id, change FROM events
WHERE project_id = $1 AND seq > $2 AND change IS NOT NULL ORDER BY seq LIMIT $3;

-- name: audit
SELECT seq, at, actor, action, memory_id, note,
    (SELECT left(title, 200) FROM memories WHERE project_id = $1 AND id = e.memory_id) AS title
FROM events e WHERE project_id = $1 AND seq < $2
    AND ($3::text IS NULL OR actor IN ($3, 'token:' || $3)) AND ($4::text IS NULL OR memory_id = $4)
ORDER BY seq DESC LIMIT $5;
