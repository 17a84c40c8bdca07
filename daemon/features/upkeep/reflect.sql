-- name: cited
SELECT l.target FROM memories m JOIN links l ON (l.project_id, l.source) = ($1, m.id)
WHERE m.project_id = $1 AND m.kind = 'knowledge' AND m.agent = $2 AND l.type = 'derived_from';

-- name: together
-- Opened by one reader within one hour, on two occasions. A long browse says nothing of any one pair.
WITH sittings AS (
    SELECT hour, array_agg(memory_id) AS ids FROM uses WHERE project_id = $1
    GROUP BY hour, reader HAVING count(*) <= 12
)
SELECT one, other FROM sittings, unnest(ids) AS one, unnest(ids) AS other
WHERE one < other GROUP BY one, other HAVING count(DISTINCT hour) >= 2 ORDER BY one, other;

-- name: faded
-- Age counts from when Cortex last wrote it, so an import of old talk does not fade.
SELECT m.id FROM memories m
WHERE m.project_id = $1 AND m.kind = 'episode' AND m.retired IS NULL AND NOT m.pinned AND m.updated_at < $2
    AND NOT EXISTS (SELECT FROM events WHERE project_id = $1 AND seq = m.seq AND at >= $2)
    AND NOT EXISTS (SELECT FROM uses WHERE project_id = $1 AND memory_id = m.id AND (hour >= $2 OR helpful))
    AND NOT EXISTS (SELECT FROM links WHERE project_id = $1 AND source = m.id)
    AND NOT EXISTS (SELECT FROM links WHERE project_id = $1 AND target = m.id)
ORDER BY m.at, m.id LIMIT $3;
