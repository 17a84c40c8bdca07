-- name: state
SELECT coalesce(vector_seq, 0) AS vector_seq, weights, coalesce(tuned_on, 0) AS tuned_on, tuned_with,
    greatest(
        (SELECT count(*) FROM headings WHERE project_id = $1 AND cites <> '{}'),
        (SELECT count(*) FROM links WHERE project_id = $1 AND type IN ('follows', 'reverts'))
    ) AS citing
FROM (SELECT) AS always LEFT JOIN recall_state ON project_id = $1;

-- name: adopt
INSERT INTO recall_state (project_id, weights, tuned_on, tuned_with) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id) DO UPDATE SET weights = $2, tuned_on = $3, tuned_with = $4;
