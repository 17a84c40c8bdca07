-- name: by_commit
SELECT a.value, a.memory_id FROM anchors a JOIN memories m ON (m.project_id, m.id) = ($1, a.memory_id)
WHERE a.project_id = $1 AND a.type = 'commit' AND a.value >= $2 AND a.value < $2 || '~'
ORDER BY a.value, m.retired NULLS FIRST, m.key = a.value DESC, m.at DESC LIMIT 100;

-- name: by_id_or_key
SELECT * FROM memories WHERE project_id = $1 AND (id = $2 OR key = $2)
ORDER BY id = $2 DESC, retired NULLS FIRST, at DESC LIMIT 1;

-- name: revisions
SELECT * FROM revisions WHERE project_id = $1 AND memory_id = $2 ORDER BY revision DESC;

-- name: marks
SELECT m.id, newer.id AS newer, left(newer.title, 400) AS newer_title,
    coalesce(revert.fields ->> 'sha', revert.id) AS revert,
    left(revert.title, 400) AS revert_title, left(revert.body, 1000) AS revert_body,
    m.retired IS NULL AND m.status <> ALL($5) AND (m.fields ->> 'due')::timestamptz < $3 AS overdue,
    m.kind = 'fact' AND m.at > coalesce($4::timestamptz, greatest($3, clock_timestamp())) AS upcoming
FROM unnest($2::text[]) AS asked (id)
CROSS JOIN LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = asked.id LIMIT 1) m
-- An open conflict is a `contradicts` link, in either direction, between two live memories.
LEFT JOIN LATERAL (
    SELECT other.* FROM (
        SELECT target FROM links WHERE project_id = $1 AND source = m.id AND type = 'contradicts'
        UNION ALL
        SELECT source FROM links WHERE project_id = $1 AND target = m.id AND type = 'contradicts'
    ) AS linked (id),
    LATERAL (SELECT id, title, at FROM memories WHERE project_id = $1 AND id = linked.id AND retired IS NULL LIMIT 1) other
    WHERE m.retired IS NULL AND (other.at, other.id) > (m.at, m.id) AND other.at <= coalesce($4::timestamptz, 'infinity')
    ORDER BY other.at DESC LIMIT 1
) newer ON true
-- A revert does not count once it was reverted, or a later commit has undone most of it in its main file.
LEFT JOIN LATERAL (
    SELECT other.* FROM links l,
    LATERAL (SELECT id, key, title, body, fields, at FROM memories WHERE project_id = $1 AND id = l.source LIMIT 1) other
    WHERE l.project_id = $1 AND l.target = m.id AND l.type = 'reverts'
        AND other.at <= coalesce($4::timestamptz, 'infinity')
        AND NOT EXISTS (SELECT FROM links WHERE project_id = $1 AND target = l.source AND type = 'reverts' OFFSET 0)
        AND NOT EXISTS (
            SELECT FROM (
                SELECT * FROM footprints WHERE project_id = $1 AND sha = other.key
                ORDER BY cardinality(removed) DESC, path LIMIT 1
            ) undone, LATERAL (
                SELECT added FROM footprints
                WHERE project_id = $1 AND path = undone.path AND at > undone.at
                    AND at <= coalesce($4::timestamptz, 'infinity') AND added && undone.removed
                    AND (removed && undone.added OR cardinality(undone.removed) > 5)
                OFFSET 0
            ) later
            WHERE (SELECT count(*) FROM unnest(undone.removed) line WHERE line = ANY(later.added))
                >= 0.6 * cardinality(undone.removed)
        )
    ORDER BY other.at DESC LIMIT 1
) revert ON true;
