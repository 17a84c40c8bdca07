-- name: unread
-- What was never tried goes first, newest episode first. Then come the parts that are due for another try.
SELECT m.id, coalesce(r.characters, 0) AS start, NULL::integer AS length, NULL::timestamptz AS retry_at, m.at
FROM memories m LEFT JOIN readings r ON (r.project_id, r.memory_id) = ($1, m.id)
WHERE m.project_id = $1 AND m.kind = 'episode' AND m.retired IS NULL AND r.revision IS DISTINCT FROM m.revision
UNION ALL
SELECT m.id, u.start, u.length, u.retry_at, m.at
FROM unread_parts u JOIN memories m ON (m.project_id, m.id) = ($1, u.memory_id)
WHERE u.project_id = $1 AND u.retry_at <= now() AND m.retired IS NULL
ORDER BY retry_at NULLS FIRST, at DESC, id, start LIMIT 1;

-- name: move_on
INSERT INTO readings (project_id, memory_id, characters, revision) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id, memory_id) DO UPDATE SET characters = $3, revision = $4;

-- name: set_aside
INSERT INTO unread_parts (project_id, memory_id, start, length, reason, retry_at)
VALUES ($1, $2, $3, $4, $5, now() + interval '1 day')
ON CONFLICT (project_id, memory_id, start) DO UPDATE SET reason = $5, retry_at = excluded.retry_at;

-- name: read_at_last
DELETE FROM unread_parts WHERE project_id = $1 AND memory_id = $2 AND start = $3;

-- name: retry_now
UPDATE unread_parts SET retry_at = now() WHERE project_id = $1;

-- name: cite
INSERT INTO links (project_id, source, target, type)
SELECT $1, unnest($2::text[]), $3, 'derived_from' ON CONFLICT DO NOTHING;
