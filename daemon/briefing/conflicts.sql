-- name: changes
-- A revert that was itself reverted does not count.
SELECT m.id, m.branch, (
    SELECT min(revert.key) FROM links l
    JOIN memories revert ON (revert.project_id, revert.id) = ($1, l.source)
    WHERE (l.project_id, l.target, l.type) = ($1, m.id, 'reverts')
        AND NOT EXISTS (SELECT FROM links WHERE (project_id, target, type) = ($1, l.source, 'reverts'))
)
FROM memories m WHERE m.project_id = $1 AND m.id = ANY($2) AND m.kind = 'change';
