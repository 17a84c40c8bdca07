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
SELECT id FROM memories
WHERE project_id = $1 AND id <> ALL($3) AND retired IS DISTINCT FROM 'forgotten' AND id IN (
    SELECT target FROM links WHERE project_id = $1 AND source = ANY($2)
    UNION SELECT source FROM links WHERE project_id = $1 AND target = ANY($2)
    UNION SELECT superseded_by FROM memories WHERE project_id = $1 AND id = ANY($2)
    UNION SELECT id FROM memories WHERE project_id = $1 AND superseded_by = ANY($2)
)
ORDER BY at DESC, id LIMIT $4;

-- name: between
SELECT source, target, type FROM links
WHERE project_id = $1 AND source = ANY($2) AND target = ANY($2) ORDER BY source, target, type;

-- name: add_to_strangers
INSERT INTO links (project_id, source, target, type)
SELECT DISTINCT $1::integer, pair.source, pair.target, $2 FROM unnest($3::text[], $4::text[]) AS pair (source, target)
WHERE (SELECT count(*) FROM memories WHERE project_id = $1 AND id IN (pair.source, pair.target) AND retired IS NULL) = 2
    AND NOT EXISTS (SELECT FROM links WHERE (project_id, source, target) = ($1, pair.source, pair.target))
    AND NOT EXISTS (SELECT FROM links WHERE (project_id, source, target) = ($1, pair.target, pair.source))
RETURNING source, target;
