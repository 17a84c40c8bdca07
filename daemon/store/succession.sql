-- name: gains
-- What $2 has inherited since $3 was last superseded.
SELECT note FROM events
WHERE project_id = $1 AND memory_id = $2 AND action = 'inherited' AND seq > (
    SELECT max(seq + 0)  -- + 0, or Postgres may walk all of the project's events by seq
    FROM events WHERE project_id = $1 AND memory_id = $3 AND action = 'superseded'
);

-- name: replaced
-- The memories that $2 supersedes, other than $3.
SELECT id FROM memories WHERE project_id = $1 AND superseded_by = $2 AND id <> $3 ORDER BY seq;
