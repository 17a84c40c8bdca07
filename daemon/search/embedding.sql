-- name: waiting
-- Two ranges of one index; `model <> $2` would read every passage.
(SELECT memory_id, position, text FROM passages WHERE project_id = $1 AND model < $2
    ORDER BY model, aside, at DESC LIMIT $3)
UNION ALL
(SELECT memory_id, position, text FROM passages WHERE project_id = $1 AND model > $2
    ORDER BY model, aside, at DESC LIMIT $3)
LIMIT $3;

-- name: store
-- A passage that was reworded meanwhile, or that a write holds, is left for the next batch.
WITH counter AS (
    INSERT INTO recall_state (project_id, vector_seq) VALUES ($1, 1)
    ON CONFLICT (project_id) DO UPDATE SET vector_seq = recall_state.vector_seq + 1
    RETURNING vector_seq
), free AS MATERIALIZED (
    SELECT given.* FROM unnest($3::text[], $4::integer[], $5::text[], $6::text[])
        AS given (memory_id, position, text, vector),
    LATERAL (
        SELECT FROM passages p
        WHERE (p.project_id, p.memory_id, p.position, p.text) = ($1, given.memory_id, given.position, given.text)
        FOR UPDATE SKIP LOCKED
    ) held
)
UPDATE passages p SET model = $2, vector = free.vector::halfvec, vector_seq = (SELECT vector_seq FROM counter)
FROM free
WHERE p.project_id = $1 AND p.memory_id = ANY($3) AND (p.memory_id, p.position) = (free.memory_id, free.position)
RETURNING true;

-- name: vector_seq
SELECT coalesce(max(vector_seq), 0) FROM recall_state WHERE project_id = $1;

-- name: behind
SELECT project_id, name, seq, epoch FROM projects j
WHERE EXISTS (SELECT FROM passages WHERE project_id = j.project_id AND model < $1)
    OR EXISTS (SELECT FROM passages WHERE project_id = j.project_id AND model > $1);

-- name: backlog
-- Until the model has loaded, its full name is unknown, and only passages that no model has seen count.
SELECT (SELECT count(*) FROM passages WHERE project_id = $1 AND model < coalesce($2, ' '))
    + (SELECT count(*) FROM passages WHERE project_id = $1 AND model > $2);
