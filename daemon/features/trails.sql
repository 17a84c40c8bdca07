-- name: known
SELECT value FROM anchors WHERE project_id = $1 AND type = 'commit' AND value = ANY($2);

-- name: anchored
SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'commit' AND value = ANY($2)
UNION
SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'patch' AND value = ANY($3);

-- name: anchors
SELECT memory_id, type, value, detail FROM anchors
WHERE project_id = $1 AND memory_id = ANY($2) AND (type <> 'path' OR detail IS NOT NULL);

-- name: later_names
WITH RECURSIVE later AS (
    SELECT alias, value FROM aliases WHERE project_id = $1 AND type = 'path' AND alias = ANY($2)
    UNION
    SELECT a.alias, a.value FROM later JOIN aliases a ON (a.project_id, a.type, a.alias) = ($1, 'path', later.value)
)
SELECT alias, value FROM later;

-- name: renames
INSERT INTO aliases (project_id, type, alias, value)
SELECT $1, 'path', * FROM unnest($2::text[], $3::text[])
ON CONFLICT DO NOTHING RETURNING alias;

-- name: reverts
INSERT INTO links (project_id, source, target, type)
SELECT $1, source.memory_id, target.memory_id, 'reverts'
FROM unnest($2::text[], $3::text[]) pair (sha, reverted)
JOIN anchors source ON (source.project_id, source.type, source.value) = ($1, 'commit', pair.sha)
JOIN anchors target ON (target.project_id, target.type) = ($1, 'commit')
    AND target.value >= pair.reverted AND target.value < pair.reverted || '~'
WHERE source.memory_id <> target.memory_id
ON CONFLICT DO NOTHING;
