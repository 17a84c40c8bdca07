-- name: coverage
-- A commit message counts as a reason only if it is too long to be just trailers.
WITH counted AS (
    (
        SELECT paths, true AS is_change,
            length(body) >= CASE origin WHEN 'import' THEN 200 ELSE 1 END OR fields -> 'decisions' <> '[]' AS explains
        FROM memories WHERE project_id = $1 AND kind = 'change' AND retired IS NULL ORDER BY at DESC LIMIT $2
    ) UNION ALL (
        SELECT paths, false, true
        FROM memories
        WHERE project_id = $1 AND kind <> 'change' AND kind IN ('decision', 'knowledge') AND retired IS NULL
        ORDER BY at DESC LIMIT $2
    )
)
SELECT path, count(*) FILTER (WHERE is_change) AS changes, count(*) FILTER (WHERE explains) AS reasons,
    (SELECT count(*) FROM counted WHERE is_change) AS total
FROM counted, unnest(paths) AS path
-- A sweep over the whole tree says nothing about one file.
WHERE cardinality(paths) <= 100 AND ($3 = '' OR starts_with(path, $3 || '/'))
GROUP BY path HAVING bool_or(is_change)
ORDER BY changes DESC, path LIMIT $4;
