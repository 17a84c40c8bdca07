-- name: memories
-- Subqueries, not joins: right after an import the planner has no statistics, and these leave it no choice.
SELECT m.id, m.seq, m.kind, m.title, m.paths, m.retired, m.superseded_by, m.origin, m.branch, m.agent, m.at, m.valid_to,
    CASE WHEN m.kind = 'decision' AND m.status = 'rejected' THEN 'failed_attempt' ELSE m.fields ->> 'category' END
        AS category,
    h.*, p.*, a.*,
    ARRAY(
        SELECT target FROM links WHERE project_id = $1 AND source = m.id AND type <> 'contradicts'
    ) AS targets
FROM memories m,
LATERAL (
    SELECT title_terms, anchor_terms, cites FROM headings WHERE project_id = $1 AND memory_id = m.id LIMIT 1
) h,
LATERAL (
    SELECT array_agg(terms ORDER BY position) AS terms, array_agg(aside ORDER BY position) AS asides,
        array_agg(CASE WHEN model = $2 THEN halfvec_send(vector) END ORDER BY position) AS vectors
    FROM passages WHERE project_id = $1 AND memory_id = m.id
) p,
LATERAL (
    SELECT array_agg(value) FILTER (WHERE type = 'commit') AS commits,
        stems(string_agg(translate(value, '_.-:', '') COLLATE "default", ' ')
            FILTER (WHERE type IN ('symbol', 'entity'))) AS symbol_terms
    FROM anchors WHERE project_id = $1 AND memory_id = m.id
) a
WHERE m.project_id = $1 AND m.seq > $3 AND m.seq <= $4
ORDER BY m.seq;

-- name: vectors
SELECT memory_id, position, vector FROM (
    SELECT memory_id, position, model, halfvec_send(vector) AS vector FROM passages
    WHERE project_id = $1 AND vector_seq > $3 AND vector_seq <= $4 OFFSET 0
) recent
WHERE model = $2 AND vector IS NOT NULL;
