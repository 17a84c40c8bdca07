-- name: add
INSERT INTO links (project_id, source, type, target)
SELECT $1, $2, $3, id FROM memories WHERE project_id = $1 AND id = ANY($4)
ON CONFLICT DO NOTHING RETURNING target;

-- name: remove
-- These two types have no direction.
DELETE FROM links WHERE project_id = $1 AND type = $3
    AND ((source, target) = ($2, $4) OR (source, target) = ($4, $2) AND type IN ('relates', 'contradicts'))
RETURNING true;

-- name: conflicts
SELECT older, newer, count(*) OVER () AS total FROM (
    SELECT DISTINCT greatest(s.at, t.at) AS at,
        CASE WHEN (s.at, s.id) > (t.at, t.id) THEN t.id ELSE s.id END AS older,
        CASE WHEN (s.at, s.id) > (t.at, t.id) THEN s.id ELSE t.id END AS newer
    FROM links l,
        LATERAL (SELECT id, at FROM memories WHERE project_id = $1 AND id = l.source AND retired IS NULL LIMIT 1) s,
        LATERAL (SELECT id, at FROM memories WHERE project_id = $1 AND id = l.target AND retired IS NULL LIMIT 1) t
    WHERE l.project_id = $1 AND l.type = 'contradicts'
        AND ($3::text[] IS NULL OR l.source = ANY($3) OR l.target = ANY($3))
) pairs
ORDER BY at DESC, older LIMIT $2;

-- name: neighbours
-- A memory's replacement, and what it replaced, are neighbours too.
SELECT m.id FROM (
    SELECT DISTINCT other.id FROM unnest($2::text[]) AS own (id), LATERAL (
        SELECT target FROM links WHERE project_id = $1 AND source = own.id
        UNION ALL SELECT source FROM links WHERE project_id = $1 AND target = own.id
        UNION ALL SELECT superseded_by FROM memories WHERE project_id = $1 AND id = own.id
        UNION ALL SELECT id FROM memories WHERE project_id = $1 AND superseded_by = own.id
        OFFSET 0
    ) AS other (id)
    WHERE other.id NOT IN (SELECT unnest($3::text[]))
) near, LATERAL (SELECT id, at, retired FROM memories WHERE project_id = $1 AND id = near.id LIMIT 1) m
WHERE retired IS DISTINCT FROM 'forgotten'
ORDER BY at DESC, m.id LIMIT $4;

-- name: between
SELECT source, target, type FROM unnest($2::text[]) AS own (id),
LATERAL (SELECT * FROM links WHERE project_id = $1 AND source = own.id OFFSET 0) l
WHERE target = ANY($2) ORDER BY source, target, type;

-- name: add_to_strangers
INSERT INTO links (project_id, source, target, type)
SELECT DISTINCT $1::integer, pair.source, pair.target, $2 FROM unnest($3::text[], $4::text[]) AS pair (source, target)
WHERE (SELECT count(*) FROM memories WHERE project_id = $1 AND id IN (pair.source, pair.target) AND retired IS NULL) = 2
    AND NOT EXISTS (SELECT FROM links WHERE (project_id, source, target) = ($1, pair.source, pair.target))
    AND NOT EXISTS (SELECT FROM links WHERE (project_id, source, target) = ($1, pair.target, pair.source))
RETURNING source, target;
