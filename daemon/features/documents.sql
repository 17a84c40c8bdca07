-- name: out_of_step
-- What a person has reworded, archived or replaced is theirs, and is left alone.
SELECT id FROM memories
WHERE project_id = $1 AND kind <> 'change' AND agent = $2 AND origin = 'import' AND superseded_by IS NULL
    AND CASE WHEN key = ANY($3) THEN retired = 'superseded' ELSE retired IS NULL END;
