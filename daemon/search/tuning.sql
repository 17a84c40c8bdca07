-- name: state
SELECT weights, coalesce(tuned_on, 0) AS tuned_on, tuned_with, coalesce(tune_after, 0) AS tune_after, unfilled
FROM (SELECT) AS always LEFT JOIN recall_state ON project_id = $1;

-- name: citing
SELECT greatest(
    (SELECT count(*) FROM headings WHERE project_id = $1 AND cites <> '{}'),
    (SELECT count(*) FROM links WHERE project_id = $1 AND type IN ('follows', 'reverts'))
);

-- name: newest_citing
SELECT ARRAY(
    SELECT memory_id FROM (
        SELECT memory_id, state FROM index_rows WHERE project_id = $1 ORDER BY at DESC, number DESC LIMIT $2
    ) r
    WHERE state = 'live' AND (
        (SELECT cites <> '{}' FROM headings WHERE project_id = $1 AND memory_id = r.memory_id)
        OR EXISTS (SELECT FROM links WHERE project_id = $1 AND source = r.memory_id OFFSET 0)
    )
);

-- name: log
SELECT ARRAY(
    SELECT memory_id FROM (SELECT * FROM index_rows WHERE lexemes @@ $1::text::tsquery OFFSET 0) r
    WHERE state = 'live' AND at < $2 ORDER BY at DESC, number DESC LIMIT 10
);

-- name: put_off
UPDATE recall_state SET tune_after = $2 WHERE project_id = $1;

-- name: adopt
INSERT INTO recall_state (project_id, weights, tuned_on, tuned_with) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id) DO UPDATE SET weights = $2, tuned_on = $3, tuned_with = $4;
