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

-- name: standing_revert
SELECT FROM links revert
WHERE (revert.project_id, revert.target, revert.type) = ($1, m.id, 'reverts') AND NOT EXISTS (
    SELECT FROM links WHERE (project_id, target, type) = ($1, revert.source, 'reverts')
)

-- name: reverts
SELECT source, target FROM links WHERE project_id = $1 AND type = 'reverts' AND target = ANY($2);

-- name: companions
-- A sweeping commit says nothing about which files belong together.
WITH recent AS (
    SELECT id, paths FROM memories
    WHERE project_id = $1 AND id = ANY($2) AND kind = 'change' AND retired IS NULL AND cardinality(paths) <= 20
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
ORDER BY together DESC, path LIMIT 5;
