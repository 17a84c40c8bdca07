-- name: prepare
-- All that a search asks of Postgres before it ranks. Renames are followed both ways.
WITH RECURSIVE names (path, name) AS (
    SELECT path COLLATE "C", path COLLATE "C" FROM unnest($3::text[]) AS path
    UNION
    SELECT path, other FROM names, LATERAL (
        SELECT value FROM aliases WHERE project_id = $1 AND type = 'path' AND alias = name
        UNION ALL
        SELECT alias FROM aliases WHERE project_id = $1 AND type = 'path' AND value = name OFFSET 0
    ) AS renamed (other)
)
SELECT stems($2) AS terms,
    ARRAY(SELECT ARRAY[path, name] FROM names WHERE path <> name) AS renames,
    ARRAY(
        SELECT memory_id FROM unnest($4::text[]) AS sha, LATERAL (
            SELECT memory_id FROM anchors
            WHERE project_id = $1 AND type = 'commit' AND value >= left(sha, 7) AND value < left(sha, 7) || '~'
                AND (starts_with(value, sha) OR starts_with(sha, value))
            ORDER BY value LIMIT 100
        ) named
    ) AS commits,
    coalesce((SELECT vector_seq FROM recall_state WHERE project_id = $1), 0) AS vector_seq,
    (SELECT weights FROM recall_state WHERE project_id = $1) AS weights;

-- name: titled
-- No index holds stop words, so this reads titles: those of the newest notes and the newest commits.
SELECT id FROM (
    (SELECT id, title, at FROM memories WHERE project_id = $1 AND kind <> 'change' ORDER BY at DESC LIMIT 20000)
    UNION ALL
    (SELECT id, title, at FROM memories WHERE project_id = $1 AND kind = 'change' ORDER BY at DESC LIMIT 50000)
) newest
WHERE title ~* $2 ORDER BY at DESC LIMIT 1000;

-- name: successors
-- For each of these memories, the last in its row of replacements, if that one is live.
WITH RECURSIVE chain (first, title, id) AS (
    SELECT id, left(title, 400), superseded_by FROM memories WHERE project_id = $1 AND id = ANY($2)
    UNION
    SELECT first, title, (SELECT superseded_by FROM memories WHERE project_id = $1 AND id = chain.id)
    FROM chain WHERE id IS NOT NULL
)
SELECT first AS id, title, id AS successor FROM chain
WHERE (SELECT retired IS NULL FROM memories WHERE project_id = $1 AND id = chain.id);
