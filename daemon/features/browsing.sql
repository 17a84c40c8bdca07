-- name: writers
SELECT DISTINCT agent, branch FROM memories WHERE project_id = $1 AND (agent IS NOT NULL OR branch IS NOT NULL);

-- name: paths
-- Each step jumps to the next path in the index, so a file's thousands of commits are not read.
WITH RECURSIVE known (path) AS (
    SELECT min(value) FROM anchors WHERE project_id = $1 AND type = 'path'
    UNION ALL
    SELECT (SELECT min(value) FROM anchors WHERE project_id = $1 AND type = 'path' AND value > path)
    FROM known WHERE path IS NOT NULL
)
SELECT path, path IN (SELECT alias FROM aliases WHERE project_id = $1 AND type = 'path') AS renamed
FROM known WHERE path IS NOT NULL;
