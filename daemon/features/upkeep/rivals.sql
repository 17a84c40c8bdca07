-- name: decisions
-- The new decision, then the others with the status $6, newest first. Each is known by its first passage.
SELECT m.id, left(m.title, 400) AS title, h.title_terms, p.terms,
    CASE WHEN p.model = $3 THEN nullif(1 - (p.vector <=> $4::text::halfvec), 'NaN') END AS cosine
FROM (
    SELECT id, title, at FROM memories WHERE project_id = $1 AND id = $2
    UNION ALL
    (SELECT id, title, at FROM memories
    WHERE project_id = $1 AND kind = 'decision' AND status = $6 AND id <> $2 ORDER BY at DESC LIMIT $5)
) m,
LATERAL (SELECT title_terms FROM headings WHERE project_id = $1 AND memory_id = m.id LIMIT 1) h,
LATERAL (SELECT terms, model, vector FROM passages WHERE project_id = $1 AND memory_id = m.id AND position = 0 LIMIT 1) p
ORDER BY m.id = $2 DESC, m.at DESC, m.id;

-- name: titles
-- Only the newest notes are read, so a write costs the same in any project.
SELECT m.id, left(m.title, 400) AS title, h.title_terms
FROM unnest(ARRAY['decision', 'knowledge']) AS sought (kind),
LATERAL (
    SELECT id, title, at FROM memories
    WHERE project_id = $1 AND kind = sought.kind AND kind <> 'change' AND status = 'active' ORDER BY at DESC LIMIT $2
) m,
LATERAL (SELECT title_terms FROM headings WHERE project_id = $1 AND memory_id = m.id LIMIT 1) h
ORDER BY m.at DESC, m.id;
