-- name: ties
-- One query, since every search asks it. A change is about the six files in which it put most lines,
-- unless $3 names files: then only those count, under all their names.
WITH RECURSIVE wanted (name) AS (
    SELECT path COLLATE "C" FROM unnest($3::text[]) AS path
    UNION
    SELECT alias FROM wanted, LATERAL (
        SELECT alias FROM aliases WHERE project_id = $1 AND type = 'path' AND value = name OFFSET 0
    ) AS earlier
)
SELECT m.id, m.kind, m.branch, m.session, m.updated_at AS written_at, m.paths[:200], m.fields ->> 'sha' AS sha,
    left(CASE m.kind
        WHEN 'change' THEN coalesce(m.fields ->> 'risks', '')
        ELSE concat_ws(E'\n', m.title, m.body, m.fields ->> 'choice', m.fields ->> 'context')
    END, 4000) AS words,
    anchored.anchors,
    ARRAY(SELECT sha FROM fingerprinted WHERE project_id = $1 AND sha = ANY(anchored.commits)) AS fingerprinted,
    ARRAY(
        SELECT to_jsonb(f) FROM unnest(anchored.commits) AS commit, LATERAL (
            SELECT sha, path, at, role, added, '{}'::bigint[] AS removed, layout FROM footprints
            WHERE project_id = $1 AND sha = commit AND ($3::text[] IS NULL OR path || '' IN (SELECT name FROM wanted))
            ORDER BY cardinality(added) DESC, path LIMIT CASE WHEN $3 IS NULL THEN 6 END
        ) f
    ) AS footprints,
    (
        SELECT jsonb_build_object('sha', r.key, 'title', r.title, 'body', left(r.body, 1000), 'footprints', ARRAY(
            SELECT to_jsonb(f) FROM (
                SELECT sha, path, at, role, added, removed, layout FROM footprints
                WHERE project_id = $1 AND sha = r.key AND path || '' IN (SELECT name FROM wanted) LIMIT 30
            ) f
        ))
        FROM links l, LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = l.source LIMIT 1) r
        WHERE l.project_id = $1 AND l.target = m.id AND l.type = 'reverts'
            AND NOT EXISTS (SELECT FROM links WHERE project_id = $1 AND target = l.source AND type = 'reverts' OFFSET 0)
        ORDER BY r.at DESC LIMIT 1
    ) AS revert,
    ARRAY(
        WITH RECURSIVE later (old, new) AS (
            SELECT NULL COLLATE "C", path COLLATE "C" FROM unnest(m.paths[:200]) AS path
            UNION
            SELECT alias, value FROM later, LATERAL (
                SELECT alias, value FROM aliases WHERE project_id = $1 AND type = 'path' AND alias = later.new OFFSET 0
            ) renamed
        )
        SELECT jsonb_build_array(old, new) FROM later WHERE old IS NOT NULL
    ) AS renames
FROM unnest($2::text[]) AS asked (id),
LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = asked.id LIMIT 1) m,
LATERAL (
    SELECT coalesce(jsonb_agg(jsonb_build_array(type, value, detail)), '[]') AS anchors,
        array_agg(value) FILTER (WHERE type = 'commit' AND m.kind = 'change') AS commits
    FROM anchors
    WHERE project_id = $1 AND memory_id = m.id
        AND (type IN ('symbol', 'lines') OR type = 'commit' AND m.kind = 'change' OR type = 'path' AND detail IS NOT NULL)
) anchored
WHERE anchored.commits IS NOT NULL OR m.paths <> '{}';
