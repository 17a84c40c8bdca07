-- name: prepare
-- The query's stems, renames and commits, and the project's state. Renames are followed both ways.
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
    weights, unfilled > 0 AS is_filling, coalesce(counted, 0) AS counted,
    coalesce(counted, 0) + (
        SELECT count(*) FROM (
            SELECT FROM index_rows WHERE project_id = $1 AND number > coalesce(counted_to, 0) ORDER BY number LIMIT 50000
        ) uncounted
    ) AS memories,
    CASE WHEN centre_model = $5 THEN centre::real[] END AS centre,
    (
        SELECT reltuples::integer FROM pg_class JOIN pg_index ON indexrelid = oid
        WHERE oid = to_regclass($6) AND indisvalid
    ) AS clustered,
    (
        SELECT count(*) FROM (
            (SELECT FROM passages WHERE project_id = $1 AND model < $5 ORDER BY model LIMIT $7)
            UNION ALL
            (SELECT FROM passages WHERE project_id = $1 AND model > $5 ORDER BY model LIMIT $7)
        ) waiting
    ) AS unembedded
FROM (SELECT) AS always LEFT JOIN recall_state ON project_id = $1;

-- name: counts
-- A lexeme without a count may be new, so the index is asked. That tells at least the rare from the unknown.
SELECT lexeme, coalesce(
    (SELECT memories * $4::float8 FROM term_counts WHERE project_id = $1 AND term = lexeme),
    (SELECT count(*) FROM (SELECT FROM index_rows WHERE lexemes @@ query::tsquery LIMIT 200) holders)
)
FROM unnest($2::text[], $3::text[]) AS asked (lexeme, query);

-- name: vocabulary
-- Words with the first letter of $2 and a length within $3 of it. Of very many, those that sort nearest to it.
SELECT ARRAY(
    SELECT term FROM generate_series(length($2) - $3, length($2) + $3) AS letters, LATERAL (
        (SELECT term FROM term_counts
        WHERE project_id = $1 AND term !~ '[0-9/*=#+]' AND length(term) = letters AND term >= left($2, 1) AND term < $2
        ORDER BY term DESC LIMIT 200)
        UNION ALL
        (SELECT term FROM term_counts
        WHERE project_id = $1 AND term !~ '[0-9/*=#+]' AND length(term) = letters
            AND term > $2 AND term < left($2, 1) || chr(1114111)
        ORDER BY term LIMIT 200)
    ) around
    UNION ALL
    -- The last few writes may not have been counted yet.
    SELECT term FROM (
        SELECT lexemes FROM index_rows
        WHERE project_id = $1 AND number > coalesce((SELECT counted_to FROM recall_state WHERE project_id = $1), 0)
        ORDER BY number DESC LIMIT 20
    ) latest, unnest(tsvector_to_array(lexemes)) AS lexeme, split_part(lexeme, ':', 2) AS term
    WHERE starts_with(term, left($2, 1))
);

-- name: titled
-- No index holds stop words, so this reads titles: those of the newest notes and the newest commits.
SELECT id FROM (
    (SELECT id, title, at FROM memories WHERE project_id = $1 AND kind <> 'change' ORDER BY at DESC LIMIT 20000)
    UNION ALL
    (SELECT id, title, at FROM memories WHERE project_id = $1 AND kind = 'change' ORDER BY at DESC LIMIT 50000)
) newest
WHERE title ~* $2 ORDER BY at DESC LIMIT 200;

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
