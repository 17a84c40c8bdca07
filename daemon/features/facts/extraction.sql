-- name: unread
SELECT m.id, coalesce(r.characters, 0) AS characters
FROM memories m LEFT JOIN readings r ON (r.project_id, r.memory_id) = ($1, m.id)
WHERE m.project_id = $1 AND m.kind = 'episode' AND m.retired IS NULL AND r.revision IS DISTINCT FROM m.revision
ORDER BY m.at DESC, m.id LIMIT 1;

-- name: read
INSERT INTO readings (project_id, memory_id, characters, revision) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id, memory_id) DO UPDATE SET characters = $3, revision = $4;

-- name: cite
INSERT INTO links (project_id, source, target, type)
SELECT $1, unnest($2::text[]), $3, 'derived_from' ON CONFLICT DO NOTHING;
