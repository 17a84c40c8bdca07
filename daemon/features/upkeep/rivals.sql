-- name: by_title
-- Only the newest notes are read, so a write costs the same in any project.
SELECT id FROM (
    SELECT id, at FROM unnest($3::text[]) AS sought (kind), LATERAL (
        SELECT id, at, ' ' || translate(lower(left(title, 400)), '-/(`"''', '      ') AS title FROM memories
        WHERE project_id = $1 AND kind = sought.kind AND kind <> 'change' AND retired IS NULL AND id <> $4
        ORDER BY at DESC LIMIT 200
    ) recent, LATERAL (
        SELECT count(*) FROM unnest($2::text[]) AS start WHERE strpos(title, ' ' || start) > 0
    ) AS shared (words)
    WHERE words > 0 ORDER BY words DESC, at DESC LIMIT $5
) best ORDER BY at DESC;

-- name: is_due
SELECT EXISTS (
    SELECT FROM memories WHERE project_id = $1 AND kind = ANY($2)
        AND seq > coalesce((SELECT seq FROM comparisons WHERE project_id = $1), 0)
);

-- name: waiting
-- Of a large import, only the last notes of each kind are compared.
SELECT id, seq, coalesce((SELECT vector_seq FROM recall_state WHERE project_id = $1), 0) AS vector_seq,
    (SELECT model <> '' FROM passages WHERE (project_id, memory_id, position) = ($1, id, 0)) AS is_embedded
FROM (
    SELECT id, seq FROM unnest($2::text[]) AS sought (kind), LATERAL (
        SELECT id, seq FROM memories
        WHERE project_id = $1 AND kind = sought.kind AND retired IS NULL
            AND (kind = 'decision' OR origin IN ('agent', 'user'))
            AND seq > coalesce((SELECT seq FROM comparisons WHERE project_id = $1), 0) AND seq <= $3
        ORDER BY seq DESC LIMIT 500
    ) last
    ORDER BY seq LIMIT $4
) next ORDER BY seq;

-- name: advance
INSERT INTO comparisons VALUES ($1, $2) ON CONFLICT (project_id) DO UPDATE SET seq = $2;
