-- name: last
SELECT head, branch, at FROM surveys WHERE project_id = $1;

-- name: begin
INSERT INTO surveys (project_id, head, branch, at) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id) DO UPDATE SET head = $2, branch = $3, at = $4;

-- name: files
SELECT path, version FROM surveyed_files WHERE project_id = $1;

-- name: store_files
WITH gone AS (
    DELETE FROM surveyed_files WHERE project_id = $1 AND path = ANY($4::text[])
)
INSERT INTO surveyed_files (project_id, path, version) SELECT $1, * FROM unnest($2::text[], $3::bigint[])
ON CONFLICT (project_id, path) DO UPDATE SET version = excluded.version;

-- name: outdate
-- What is known of the memories about these files. A merge may have brought in what was on another branch.
DELETE FROM surveyed_memories WHERE project_id = $1 AND memory_id = ANY(ARRAY(
    SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'path' AND value = ANY($2::text[])
    UNION
    SELECT memory_id FROM surveyed_memories WHERE project_id = $1 AND $3 AND label IN ('other-branch', 'gone')
));

-- name: due
-- Among the memories $2, or all. Neighbours in this order tend to share a file, which is then read once.
SELECT id, CASE
    WHEN kind = 'change' AND origin = 'import' THEN 'commits' WHEN agent = $3 THEN 'documents' ELSE 'written'
END AS sort
FROM memories m
WHERE project_id = $1 AND retired IS NULL AND paths <> '{}' AND kind IN ('change', 'decision', 'knowledge')
    AND ($2::text[] IS NULL OR id IN (SELECT unnest($2)))
    AND CASE
        WHEN EXISTS (
            SELECT FROM surveyed_memories WHERE project_id = $1 AND memory_id = m.id AND at >= m.updated_at OFFSET 0
        ) THEN false
        WHEN kind <> 'change' OR origin <> 'import' THEN true
        ELSE EXISTS (
            SELECT FROM footprints WHERE project_id = $1 AND sha = m.key
                AND (role IN ('fix', 'revert') OR length(m.body) >= $4 AND cardinality(m.paths) <= $5)
            OFFSET 0
        )
    END
ORDER BY paths[1], id;

-- name: forget_memories
DELETE FROM surveyed_memories WHERE project_id = $1 AND memory_id = ANY($2);

-- name: store_memories
-- The guard takes a small commit for a fix once someone has written down its reason.
WITH given AS (
    SELECT given.*, m.origin <> 'import' AND m.body <> '' AS has_reason
    FROM jsonb_to_recordset($2) AS given (id text, label text, detail text, sha text, places jsonb),
    LATERAL (SELECT origin, body FROM memories WHERE project_id = $1 AND id = given.id LIMIT 1) m
), labels AS (
    INSERT INTO surveyed_memories (project_id, memory_id, at, label, detail, sha)
    SELECT $1, id, $3, label, detail, sha FROM given
)
INSERT INTO surveyed_places (project_id, memory_id, path, first, last, symbol, guarded)
SELECT $1, id, path, first, last, symbol, coalesce(role IN ('fix', 'revert') OR role = 'small' AND has_reason, false)
FROM given, jsonb_to_recordset(places) AS place (path text, first integer, last integer, symbol text, role text)
ON CONFLICT DO NOTHING;

-- name: in_file
-- What is known of the memories $2 in the file $3.
SELECT s.memory_id, label, first, last, symbol, coalesce(guarded, false) AS guarded
FROM unnest($2::text[]) AS asked (id)
CROSS JOIN LATERAL (SELECT * FROM surveyed_memories WHERE project_id = $1 AND memory_id = asked.id LIMIT 1) s
LEFT JOIN LATERAL (
    SELECT * FROM surveyed_places WHERE project_id = $1 AND memory_id = asked.id AND path || '' = $3 LIMIT 1
) place ON true;

-- name: labels
SELECT s.* FROM unnest($2::text[]) AS asked (id), LATERAL (
    SELECT memory_id, label, detail, sha FROM surveyed_memories
    WHERE project_id = $1 AND memory_id = asked.id LIMIT 1
) s;

-- name: as_written
SELECT memory_id, value FROM anchors WHERE project_id = $1 AND memory_id = ANY($2) AND type || '' = 'lines';

-- name: guarded
SELECT path, count(*) FROM surveyed_places p
WHERE project_id = $1 AND guarded AND EXISTS (
    SELECT FROM memories WHERE project_id = $1 AND id = p.memory_id AND retired IS NULL OFFSET 0
)
GROUP BY path;
