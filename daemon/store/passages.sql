-- name: replace
WITH given AS (
    SELECT * FROM jsonb_to_recordset($2)
        AS given (memory_id text, title_words text, anchor_words text, cites text[])
), heading AS (
    INSERT INTO headings (project_id, memory_id, title_terms, anchor_terms, cites)
    SELECT $1, memory_id, stems(title_words), stems(anchor_words), cites FROM given
    ON CONFLICT (project_id, memory_id) DO UPDATE
    SET title_terms = excluded.title_terms, anchor_terms = excluded.anchor_terms, cites = excluded.cites
)
INSERT INTO passages (project_id, memory_id, position, at, aside, text, terms)
SELECT $1, memory_id, position, at, aside, text, stems(terms) FROM jsonb_populate_recordset(NULL::passages, $3)
ON CONFLICT (project_id, memory_id, position) DO UPDATE
SET at = excluded.at, aside = excluded.aside, text = excluded.text, terms = excluded.terms,
    model = '', vector = NULL
WHERE (passages.text, passages.aside) <> (excluded.text, excluded.aside);

-- name: trim
-- After a revision: the passages past its end, and the signs of those that were reworded.
WITH surplus AS (DELETE FROM passages WHERE project_id = $1 AND memory_id = $2 AND position >= $3)
DELETE FROM vector_signs s WHERE project_id = $1 AND memory_id = $2
    AND (SELECT model FROM passages WHERE project_id = $1 AND memory_id = $2 AND position = s.position) = '';
