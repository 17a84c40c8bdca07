-- name: linked
SELECT id FROM memories
WHERE project_id = $1 AND retired IS NULL AND id IN (
    SELECT target FROM links WHERE project_id = $1 AND source = ANY($2)
    UNION SELECT source FROM links WHERE project_id = $1 AND target = ANY($2)
)
ORDER BY at DESC, id LIMIT 5;
