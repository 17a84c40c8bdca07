-- name: names
-- Each file with itself, and with each of its earlier names.
WITH RECURSIVE names (file, name) AS (
    SELECT path COLLATE "C", path COLLATE "C" FROM unnest($2::text[]) AS path
    UNION
    SELECT file, alias FROM names, LATERAL (
        SELECT alias FROM aliases WHERE project_id = $1 AND type = 'path' AND value = name OFFSET 0
    ) AS earlier
)
SELECT file, name FROM names;

-- name: guarded
-- The footprints that share most of their lines with the edit. Each needs a memory that still holds.
WITH touched AS (
    SELECT asked.file, f.*, shared FROM unnest($2::text[], $3::text[]) AS asked (file, name),
    LATERAL (
        SELECT * FROM footprints
        WHERE project_id = $1 AND path = asked.name AND role IN ('fix', 'small', 'revert')
            -- Quick for a small edit. Its time grows with the product of the lengths, so a large one skips it.
            AND (cardinality($4::bigint[]) > 100 OR added && $4 OR removed && $4)
        OFFSET 0
    ) f,
    LATERAL (
        SELECT count(*) FILTER (WHERE line IN (SELECT unnest($4))) AS shared FROM unnest(f.added || f.removed) AS line
    ) counted
    WHERE shared > 0
    ORDER BY shared::float / cardinality(f.added || f.removed) DESC, shared DESC, f.at DESC LIMIT 500
)
SELECT file, sha, path, touched.at, lines, added, removed, layout, m.id AS memory,
    CASE WHEN role = 'small' AND m.origin <> 'import' AND m.body <> '' THEN 'fix' ELSE role END AS role
FROM touched, LATERAL (
    SELECT m.* FROM anchors a, LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = a.memory_id LIMIT 1) m
    WHERE a.project_id = $1 AND a.type = 'commit' AND a.value = touched.sha AND m.kind = 'change'
        AND coalesce(m.retired, 'archived') = 'archived'
        -- A squash stands for several memories, of which only some are about this file.
        AND (m.key = touched.sha OR touched.path = ANY(m.paths))
    ORDER BY m.origin = 'import', m.at DESC LIMIT 1
) m;

-- name: written
-- Each inner query says just what its index does, so that no statistics are needed to choose that.
SELECT
    ARRAY(
        SELECT jsonb_build_object(
            'id', id, 'paths', paths, 'forbid', fields -> 'forbid',
            'has_places', EXISTS (SELECT FROM anchors WHERE project_id = $1 AND memory_id = rule.id AND type = 'lines')
        ) FROM (
            SELECT * FROM memories WHERE project_id = $1 AND jsonb_typeof(fields -> 'forbid') = 'array' OFFSET 0
        ) rule
        WHERE status = 'active' ORDER BY at DESC, id
    ) AS rules,
    ARRAY(
        SELECT id FROM (
            SELECT * FROM memories WHERE paths && $2 AND (kind <> 'change' OR origin <> 'import') OFFSET 0
        ) written
        WHERE project_id = $1 AND retired IS NULL
            AND (fields -> 'risks' ->> 0 IS NOT NULL OR fields ->> 'category' = ANY($3))
        ORDER BY at DESC, id
    ) AS risks,
    EXISTS (SELECT FROM fingerprinted WHERE project_id = $1 AND sha = $4 AND whole) AS knows_head;
