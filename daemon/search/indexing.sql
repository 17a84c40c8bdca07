-- name: begin
INSERT INTO recall_state (project_id) SELECT project_id FROM projects WHERE project_id = $1 ON CONFLICT DO NOTHING;

-- name: outgrown
-- The tables that were small when Postgres last looked, and have doubled since.
SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
WHERE oid = ANY('{memories, anchors, links, headings, passages, index_rows, vector_signs, term_counts}'::regclass[])
    AND reltuples < 1000 AND pg_relation_size(oid) / 8192 > 2 * relpages + 4;

-- name: unfilled
SELECT unfilled FROM recall_state WHERE project_id = $1;

-- name: lock_project
SELECT FROM projects WHERE project_id = $1 FOR NO KEY UPDATE;

-- name: backlog
SELECT count(*) FROM memories WHERE project_id = $1 AND seq <= (SELECT unfilled FROM recall_state WHERE project_id = $1);

-- name: fill
-- The ids of the next memories to fill in.
WITH batch AS MATERIALIZED (
    SELECT id, seq FROM memories
    WHERE project_id = $1 AND seq <= (SELECT unfilled FROM recall_state WHERE project_id = $1)
    ORDER BY seq DESC LIMIT $2
), moved AS (
    UPDATE recall_state SET unfilled = (SELECT CASE WHEN count(*) < $2 THEN 0 ELSE min(seq) - 1 END FROM batch)
    WHERE project_id = $1
)
SELECT ARRAY(SELECT id FROM batch);

-- name: likely
-- The named memories, those of the paths, and those with a passage that holds most of the terms, as far as they lack a row.
SELECT ARRAY(
    SELECT id FROM (
        SELECT unnest($3::text[]) COLLATE "C"
        UNION
        SELECT memory_id FROM unnest($6::text[]) AS path, LATERAL (
            SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'path' AND value = path LIMIT $5
        ) anchored
        UNION
        (SELECT memory_id FROM (
            SELECT memory_id, at, ' ' || terms || ' ' AS terms FROM passages WHERE project_id = $1 LIMIT $4
        ) scanned
        ORDER BY (
            SELECT count(*) FROM unnest($2::text[]) AS term WHERE strpos(terms, ' ' || term || ' ') > 0
        ) DESC, at DESC LIMIT $5)
    ) AS likely (id)
    WHERE NOT EXISTS (SELECT FROM index_rows WHERE project_id = $1 AND memory_id = id OFFSET 0)
);

-- name: lock_counts
SELECT counted, counted_to, count_began FROM recall_state WHERE project_id = $1 FOR NO KEY UPDATE;

-- name: count
WITH batch AS MATERIALIZED (
    SELECT number, lexemes FROM index_rows WHERE project_id = $1 AND number > $2 ORDER BY number LIMIT $3
), added AS (
    INSERT INTO term_counts (project_id, term, memories)
    SELECT $1, substr(lexeme, strpos(lexeme, ':') + 1), count(*)
    FROM batch, unnest(tsvector_to_array(lexemes)) AS lexeme GROUP BY lexeme
    ON CONFLICT (project_id, term) DO UPDATE SET memories = term_counts.memories + excluded.memories
)
UPDATE recall_state SET counted = counted + batch.memories, counted_to = batch.last
FROM (SELECT count(*) AS memories, max(number) AS last FROM batch) batch
WHERE project_id = $1 AND batch.memories > 0
RETURNING batch.memories;

-- name: merge_pending_list
SELECT gin_clean_pending_list('index_rows_by_lexeme');

-- name: restart_counts
UPDATE recall_state SET counted = 0, counted_to = 0, count_began = $2 WHERE project_id = $1;

-- name: drop_counts
DELETE FROM term_counts WHERE project_id = $1;

-- name: forget_centre
UPDATE recall_state SET centre = NULL, centre_model = NULL WHERE project_id = $1;
