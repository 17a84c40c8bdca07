-- name: earlier_names
WITH RECURSIVE names (name) AS (
    SELECT path COLLATE "C" FROM unnest($2::text[]) AS path
    UNION
    SELECT alias FROM names, LATERAL (
        SELECT alias FROM aliases WHERE project_id = $1 AND type = 'path' AND value = name OFFSET 0
    ) AS earlier
)
SELECT name FROM names;

-- name: anchored
-- '0' is the character after '/', so the range holds all that is under a folder.
SELECT ARRAY(
    SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'path' AND value = ANY($2::text[] || $3::text[])
    UNION
    SELECT memory_id FROM unnest($2) AS name, LATERAL (
        SELECT memory_id FROM anchors
        WHERE project_id = $1 AND type = 'path' AND value > name || '/' AND value < name || '0' OFFSET 0
    ) AS below
);

-- name: written
-- On these very paths, without imported commits, unless $3 asks for those that were reverted.
SELECT ARRAY(
    SELECT id FROM memories
    WHERE paths && $2 AND (kind <> 'change' OR origin <> 'import') AND project_id + 0 = $1 AND retired IS NULL
    UNION
    SELECT id FROM links, LATERAL (SELECT id, paths FROM memories WHERE project_id = $1 AND id = target LIMIT 1) m
    WHERE $3 AND project_id = $1 AND type = 'reverts' AND paths && $2
);

-- name: cautions
-- Of the memories $2: the newest few that decide something, warn of something, or may tell of a failure.
-- A revert that was reverted is no attempt, and nor is a merge: they tell of git, not of the code.
WITH live AS (
    SELECT id, kind, status, title, at, fields, (
        SELECT source FROM links WHERE (project_id, target, type) = ($1, m.id, 'reverts') ORDER BY source LIMIT 1
    ) AS revert
    FROM memories m WHERE project_id = $1 AND id = ANY($2) AND retired IS NULL
)
(
    SELECT 'decided' AS point, id, revert, count(*) OVER () AS total FROM live
    WHERE kind = 'decision' AND status = 'active' OR fields -> 'decisions' <> '[]'
    ORDER BY kind <> 'decision', at DESC, id LIMIT 20
) UNION ALL (
    SELECT 'risk', id, revert, count(*) OVER () FROM live
    WHERE fields ->> 'category' = ANY($3) OR fields -> 'risks' <> '[]'
    ORDER BY at DESC, id LIMIT $5
) UNION ALL (
    SELECT 'outcome', id, revert, count(*) OVER () FROM live
    WHERE fields ->> 'category' = ANY($4) OR kind = 'decision' AND status = 'rejected'
        OR revert IS NOT NULL AND title !~ '^(Revert "|Merge )'
    ORDER BY at DESC, id LIMIT 10
);

-- name: companions
-- A sweeping commit says nothing about which files belong together.
WITH recent AS (
    SELECT id, paths FROM (SELECT * FROM memories WHERE project_id = $1 AND id = ANY($2) OFFSET 0) m
    WHERE kind = 'change' AND retired IS NULL AND cardinality(paths) <= 20
    ORDER BY at DESC LIMIT 100
), counted AS (
    SELECT coalesce(renamed.value, touched) AS path, count(DISTINCT id) AS together
    FROM recent, unnest(paths) AS touched
    LEFT JOIN LATERAL (
        SELECT value FROM aliases WHERE project_id = $1 AND type = 'path' AND alias = touched LIMIT 1
    ) AS renamed ON true
    WHERE NOT EXISTS (SELECT FROM unnest($3::text[]) AS name WHERE starts_with(touched || '/', name || '/'))
    GROUP BY 1
)
SELECT path, together, changes FROM counted, (SELECT count(*) AS changes FROM recent) AS total
WHERE together >= 2 AND together * 10 >= changes
    AND (  -- it still exists, for all that is known
        NOT EXISTS (SELECT FROM surveys WHERE project_id = $1)
        OR EXISTS (SELECT FROM surveyed_files f WHERE f.project_id = $1 AND f.path = counted.path OFFSET 0)
    )
ORDER BY together DESC, path LIMIT 5;
