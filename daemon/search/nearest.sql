-- The first three start with the six parameters of candidates.sql, then the model, the vector and how many to give.
-- They give memories, nearest first, each once and with the position of its nearest passage.

-- name: among_newest
SELECT nearest.memory_id, position FROM (
    SELECT memory_id, (array_agg(position ORDER BY distance))[1] AS position FROM (
        SELECT memory_id, position, signs <~> (SELECT binary_quantize($8::vector)) AS distance FROM (
            SELECT memory_id, position, model, signs FROM vector_signs
            WHERE project_id = $1 AND at >= $3 AND at < $4 ORDER BY at DESC LIMIT $10
        ) newest
        WHERE model = $7 ORDER BY distance LIMIT 10 * $9
    ) passages GROUP BY memory_id ORDER BY min(distance)
) nearest, LATERAL (SELECT * FROM index_rows WHERE project_id = $1 AND memory_id = nearest.memory_id LIMIT 1) r
WHERE state = ANY($2) AND valid_to > $5 AND coalesce(lexemes @@ $6::text::tsquery, true) LIMIT $9;

-- name: with_facets
SELECT visible.memory_id, position FROM (
    SELECT memory_id FROM (SELECT * FROM index_rows WHERE lexemes @@ $6::text::tsquery OFFSET 0) r
    WHERE state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 LIMIT $10
) visible, LATERAL (
    SELECT position, signs <~> (SELECT binary_quantize($8::vector)) AS distance FROM vector_signs
    WHERE project_id = $1 AND memory_id = visible.memory_id AND model = $7 ORDER BY distance LIMIT 1
) nearest
ORDER BY distance LIMIT $9;

-- name: in_clusters
SELECT nearest.memory_id, position FROM (
    SELECT memory_id, (array_agg(position ORDER BY distance))[1] AS position FROM (
        SELECT memory_id, position, signs::bit({dimensions}) <~> binary_quantize($8::vector) AS distance
        FROM vector_signs WHERE project_id = {project} AND model = {model} AND $7 = {model}
        ORDER BY distance LIMIT 10 * $9
    ) passages GROUP BY memory_id ORDER BY min(distance)
) nearest, LATERAL (SELECT * FROM index_rows WHERE project_id = $1 AND memory_id = nearest.memory_id LIMIT 1) r
WHERE state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 AND coalesce(lexemes @@ $6::text::tsquery, true)
LIMIT $9;

-- name: needs_clusters
SELECT NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($2) AND indisvalid)
    AND EXISTS (SELECT FROM vector_signs WHERE project_id = $1 ORDER BY at OFFSET $3);

-- name: build
CREATE INDEX CONCURRENTLY {name} ON vector_signs USING ivfflat ((signs::bit({dimensions})) bit_hamming_ops)
WITH (lists = {lists}) WHERE project_id = {project} AND model = {model};

-- name: to_drop
SELECT name FROM pg_index, LATERAL (SELECT indexrelid::regclass::text) AS index (name),
    LATERAL (SELECT substring(name FROM 'vector_signs_near_(\d+)_')::integer) AS owner (id)
WHERE indrelid = 'vector_signs'::regclass
    AND (owner.id = $1 OR owner.id > 0 AND NOT EXISTS (SELECT FROM projects WHERE project_id = owner.id));
