-- name: cursor
SELECT seq FROM sharing WHERE project_id = $1;

-- name: advance
INSERT INTO sharing (project_id, seq) VALUES ($1, $2) ON CONFLICT (project_id) DO UPDATE SET seq = $2;

-- name: touched
-- Without the imported commits that nobody has done anything to: there may be thousands.
SELECT m.id FROM (SELECT DISTINCT memory_id FROM events WHERE project_id = $1 AND seq > $2) e,
    LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = e.memory_id LIMIT 1) m
WHERE m.kind <> 'episode' AND (
    m.origin <> 'import' OR m.retired IS NOT NULL OR m.pinned
    OR EXISTS (SELECT FROM shared_memories WHERE project_id = $1 AND memory_id = m.id OFFSET 0)
);

-- name: beside
-- What is shared of a memory besides its own row, and how it stood at the last sync.
SELECT m.id, synced.words, synced.digests,
    (SELECT kind FROM memories WHERE project_id = $1 AND id = m.superseded_by) AS successor_kind,
    ARRAY(
        SELECT jsonb_strip_nulls(jsonb_build_object('type', type, 'value', value, 'detail', detail)) FROM anchors
        WHERE project_id = $1 AND memory_id = m.id
            AND (type || '' IN ('lines', 'symbol') OR type || '' = 'path' AND detail IS NOT NULL)
        ORDER BY type, value
    ) AS anchors,
    ARRAY(
        SELECT value FROM anchors
        WHERE project_id = $1 AND memory_id = m.id AND type || '' = 'commit' AND detail IS NULL
            AND value ~ '^[0-9a-f]{7,64}$'
    ) AS commits,
    ARRAY(SELECT type || ' ' || target FROM links WHERE project_id = $1 AND source = m.id) AS links,
    ARRAY(
        SELECT type FROM offers
        WHERE project_id = $1 AND memory_id = m.id AND type LIKE 'edit-%' AND accepted IS NOT NULL
    ) AS settled
FROM unnest($2::text[]) AS asked (id)
CROSS JOIN LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = asked.id LIMIT 1) m
LEFT JOIN LATERAL (SELECT * FROM shared_memories WHERE project_id = $1 AND memory_id = m.id LIMIT 1) synced ON true;

-- name: mark_synced
INSERT INTO shared_memories (project_id, memory_id, words, digests)
SELECT $1, * FROM unnest($2::text[], $3::bytea[], $4::bytea[])
ON CONFLICT (project_id, memory_id) DO UPDATE SET words = excluded.words, digests = excluded.digests;
