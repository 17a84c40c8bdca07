-- name: wrong
SELECT kind, memory_id, path FROM findings WHERE project_id = $1 AND memory_id = ANY($2) AND wrong;

-- name: companions
SELECT DISTINCT ON (companion) companion, file, together, changes FROM unnest($2::text[]) AS file,
LATERAL (
    WITH recent AS (
        SELECT m.paths FROM anchors a, LATERAL (
            SELECT paths, at, kind, retired FROM memories WHERE project_id = $1 AND id = a.memory_id LIMIT 1
        ) m
        WHERE a.project_id = $1 AND a.type = 'path' AND a.value = file
            AND m.kind = 'change' AND m.retired IS NULL AND cardinality(m.paths) <= $3
        ORDER BY m.at DESC LIMIT $4
    )
    SELECT companion, count(*) AS together, (SELECT count(*) FROM recent) AS changes
    FROM recent, unnest(paths) AS companion GROUP BY companion
) counted
WHERE together >= $5 AND together >= $6::numeric * changes AND companion <> ALL($2)
ORDER BY companion, together DESC, file;
