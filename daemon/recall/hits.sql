-- name: hits
-- The first passage may be the title alone, so it comes with the second.
SELECT m.*, coalesce(
    (SELECT string_agg(text, ' ' ORDER BY position) FROM passages p
    WHERE p.project_id = $1 AND p.memory_id = m.id
        AND p.position BETWEEN ranked.position AND greatest(ranked.position, 1)), ''
) AS text
FROM unnest($2::text[], $3::integer[]) AS ranked (id, position), LATERAL (
    SELECT id, kind, key, title, at, status, fields ->> 'sha' AS sha, branch, agent, origin, paths[1:20] AS paths,
        retired
    FROM memories WHERE project_id = $1 AND id = ranked.id LIMIT 1
) m
WHERE m.retired IS DISTINCT FROM 'forgotten';
