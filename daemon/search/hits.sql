-- name: hits
-- The first passage may be the title alone, so it comes with the second.
SELECT m.*, tied.*, used.*, coalesce(
    (SELECT string_agg(text, ' ' ORDER BY position) FROM passages p
    WHERE p.project_id = $1 AND p.memory_id = m.id
        AND p.position BETWEEN ranked.position AND greatest(ranked.position, 1)), ''
) AS text
FROM unnest($2::text[], $3::integer[]) AS ranked (id, position), LATERAL (
    SELECT id, kind, key, title, at, status, fields ->> 'sha' AS sha, branch, agent, origin, paths[1:20] AS paths,
        author, valid_to, fields ->> 'category' AS category, (fields ->> 'due')::timestamptz AS due,
        retired, pinned, updated_at, superseded_by
    FROM memories WHERE project_id = $1 AND id = ranked.id LIMIT 1
) m, LATERAL (
    SELECT coalesce((array_agg(l.id ORDER BY other.at DESC))[:50], '{}') AS linked
    FROM (
        SELECT target, type FROM links WHERE project_id = $1 AND source = m.id
        UNION ALL
        SELECT source, type FROM links WHERE project_id = $1 AND target = m.id
    ) AS l (id, type),
    LATERAL (SELECT at FROM memories WHERE project_id = $1 AND id = l.id AND retired IS NULL LIMIT 1) other
) tied, LATERAL (
    SELECT array_agg(hour) AS used_at, array_agg(helpful) AS helped
    FROM uses WHERE project_id = $1 AND memory_id = m.id
) used
WHERE m.retired IS DISTINCT FROM 'forgotten';
