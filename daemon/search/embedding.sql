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
WITH free AS MATERIALIZED (
    SELECT given.*, held.place FROM unnest($3::text[], $4::integer[], $5::text[], $6::text[])
        AS given (memory_id, position, text, vector),
    LATERAL (
        SELECT ctid AS place FROM passages p
        WHERE (p.project_id, p.memory_id, p.position, p.text) = ($1, given.memory_id, given.position, given.text)
        FOR UPDATE SKIP LOCKED
    ) held
), stored AS (
    UPDATE passages p SET model = $2, vector = free.vector::halfvec
    FROM free WHERE p.ctid = ANY(ARRAY(SELECT place FROM free)) AND p.ctid = free.place
    RETURNING p.memory_id, p.position, p.at, p.aside, p.vector
), signed AS (
    -- An aside counts for too little to bring its memory among the nearest.
    INSERT INTO vector_signs (project_id, memory_id, position, at, model, signs)
    SELECT $1, memory_id, position, at, $2, binary_quantize(vector) FROM stored WHERE vector IS NOT NULL AND NOT aside
    ON CONFLICT (project_id, memory_id, position) DO UPDATE SET model = excluded.model, signs = excluded.signs
)
SELECT count(*) FROM stored;

-- name: centre
-- The mean of the newest vectors. With only a few of them, close to nothing.
INSERT INTO recall_state (project_id, centre_model, centre)
SELECT $1, $2, ARRAY(SELECT number / (vectors + 20) FROM unnest(total::real[]) AS number)::real[]::vector
FROM (
    SELECT sum(vector::vector) AS total, count(vector) AS vectors FROM (
        SELECT vector FROM passages WHERE project_id = $1 AND model = $2 ORDER BY aside, at DESC LIMIT 1000
    ) newest
) summed
WHERE vectors > 0
ON CONFLICT (project_id) DO UPDATE SET centre_model = excluded.centre_model, centre = excluded.centre;

-- name: behind
-- Also those that are large enough for an IVFFlat index, which a backup does not hold.
SELECT project_id, name, seq, epoch FROM projects j
WHERE EXISTS (SELECT FROM passages WHERE project_id = j.project_id AND model < $1)
    OR EXISTS (SELECT FROM passages WHERE project_id = j.project_id AND model > $1)
    OR EXISTS (SELECT FROM vector_signs WHERE project_id = j.project_id ORDER BY at OFFSET $2);

-- name: backlog
SELECT (SELECT count(*) FROM passages WHERE project_id = $1 AND model < $2)
    + (SELECT count(*) FROM passages WHERE project_id = $1 AND model > $3);
