-- name: same
-- Merges have no direction: an entity is all the names that they connect.
WITH RECURSIVE names (asked, name) AS (
    SELECT name COLLATE "C", name COLLATE "C" FROM unnest($2::text[]) AS name
    UNION
    SELECT asked, other FROM names, LATERAL (
        SELECT value FROM aliases WHERE project_id = $1 AND type = 'entity' AND alias = name
        UNION ALL
        SELECT alias FROM aliases WHERE project_id = $1 AND type = 'entity' AND value = name OFFSET 0
    ) AS merged (other)
)
SELECT asked, array_agg(name ORDER BY name) AS names FROM names GROUP BY asked;

-- name: used
SELECT name, count(*) AS facts
FROM memories, unnest(ARRAY[fields ->> 'subject', fields ->> 'object']) AS name
WHERE project_id = $1 AND kind = 'fact' AND coalesce(retired, '') NOT IN ('forgotten', 'proposed')
GROUP BY name ORDER BY facts DESC, min(at), name;

-- name: about
-- Subqueries, not joins: during an import the planner has no statistics, and these leave it no choice.
SELECT DISTINCT m.id FROM unnest($2::text[]) AS name,
LATERAL (
    SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'entity' AND value = name OFFSET 0
) a,
LATERAL (SELECT id, retired, fields FROM memories WHERE project_id = $1 AND id = a.memory_id LIMIT 1) m
WHERE coalesce(m.retired, '') NOT IN ('forgotten', 'proposed')
    AND ($3::text[] IS NULL OR m.fields ->> 'predicate' = ANY($3));
