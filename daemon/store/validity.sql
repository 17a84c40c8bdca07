-- name: unanchor
DELETE FROM anchors WHERE project_id = $1 AND memory_id = ANY($2) AND type || '' = 'entity' AND detail = 'fact';

-- name: affected
-- The facts that a change at the instant $5 may end or be ended by: those about the subjects $2 and the
-- predicates $3 that still held then, or came later. A subject with over $6 facts is not read through. Then
-- they are found by the predicate, and the earlier ones that may stand side by side by the objects $4.
WITH of_subjects AS MATERIALIZED (
    SELECT memory_id FROM unnest($2::text[]) AS name, LATERAL (
        SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'entity' AND value = name OFFSET 0
    ) a LIMIT $6 + 1
), size AS (
    SELECT count(*) > $6 AS is_large FROM of_subjects
), found (id) AS (
    SELECT memory_id FROM of_subjects WHERE NOT (SELECT is_large FROM size)
    UNION
    SELECT id FROM unnest($3::text[]) AS predicate, unnest(ARRAY[false, true]) AS is_one_of_many, LATERAL (
        SELECT id FROM memories
        WHERE project_id = $1 AND kind = 'fact' AND left(fields ->> 'predicate', 200) = left(predicate, 200)
            AND (fields @> '{"many": true}' OR fields @> '{"ended": true}') = is_one_of_many
            AND CASE WHEN fields @> '{"many": true}' OR fields @> '{"ended": true}' THEN at
                ELSE greatest(at, coalesce(valid_to, 'infinity')) END >= $5
        OFFSET 0
    ) m
    WHERE (SELECT is_large FROM size)
    UNION
    SELECT memory_id FROM unnest($4::text[]) AS name, LATERAL (
        SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'entity' AND value = name OFFSET 0
    ) a
    WHERE (SELECT is_large FROM size) AND EXISTS (
        SELECT FROM unnest($3::text[]) AS predicate, LATERAL (
            SELECT FROM memories
            WHERE project_id = $1 AND kind = 'fact' AND left(fields ->> 'predicate', 200) = left(predicate, 200)
                AND (fields @> '{"many": true}' OR fields @> '{"ended": true}') = true
            OFFSET 0
        ) m
    )
)
SELECT m.id FROM found, LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = found.id LIMIT 1) m
WHERE m.kind = 'fact' AND m.fields ->> 'predicate' = ANY($3) AND coalesce(m.retired, '') NOT IN ('forgotten', 'proposed')
    AND greatest(m.at, coalesce(m.valid_to, 'infinity')) >= $5
    AND ARRAY(SELECT value FROM anchors WHERE project_id = $1 AND memory_id = m.id) && $2;
