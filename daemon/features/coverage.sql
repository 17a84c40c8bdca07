-- name: memories
-- A sweep over the whole tree gives no reason for any one file. A bot's long message is pasted release notes.
SELECT paths, kind = 'change' AS is_change,
    CASE
        WHEN cardinality(paths) > 100 THEN false
        WHEN kind <> 'change' OR fields -> 'decisions' <> '[]' THEN true
        WHEN origin <> 'import' THEN body <> ''
        WHEN author LIKE '%[bot]' THEN false
        ELSE length(body) >= $2
    END AS explains
FROM memories WHERE project_id = $1 AND kind IN ('change', 'decision', 'knowledge') AND retired IS NULL;

-- name: renames
SELECT alias, value FROM aliases WHERE project_id = $1 AND type = 'path';

-- name: rules
SELECT id FROM (
    SELECT * FROM memories WHERE project_id = $1 AND jsonb_typeof(fields -> 'forbid') = 'array' OFFSET 0
) rule
WHERE status = 'active' AND fields -> 'forbid' <> '[]' ORDER BY at DESC, id;

-- name: recorded_paths
SELECT DISTINCT value FROM anchors WHERE project_id = $1 AND type = 'path';

-- name: is_recorded
SELECT EXISTS (SELECT FROM anchors WHERE project_id = $1 AND type = 'path' AND value = $2);

-- name: authors
SELECT coalesce(author, agent, '') AS author, count(*) FROM memories
WHERE project_id = $1 AND id = ANY($2) AND kind = 'change' AND retired IS NULL GROUP BY 1 ORDER BY 1;
