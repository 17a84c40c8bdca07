-- name: sessions
SELECT s.*, (
    SELECT coalesce(sum(tokens), 0) FROM injections i WHERE (i.project_id, i.session_id) = ($1, s.id)
) AS injected_tokens, (
    SELECT count(*) FROM messages WHERE project_id = $1 AND session_id = s.id AND failed
) AS failures, (
    -- A subagent's id is its parent's, a dot, and its own.
    SELECT id FROM sessions WHERE project_id = $1 AND id = substring(s.id FROM '^(.+)\.')
) AS parent, (
    SELECT left(title, 200) FROM memories
    WHERE project_id = $1 AND session = s.id AND retired IS NULL ORDER BY seq + 0 DESC LIMIT 1
) AS recorded
FROM sessions s
WHERE project_id = $1 AND ($2::text IS NULL OR id = $2) AND ($3::text IS NULL OR agent = $3)
    AND ($6::text IS NULL OR starts_with(id, $6))
    AND (updated_at, id) < (coalesce((SELECT updated_at FROM sessions WHERE project_id = $1 AND id = $4), 'infinity'), $4)
ORDER BY updated_at DESC, id DESC LIMIT $5;

-- name: openings
SELECT n, role, tool, call_id, paths, failed,
    CASE WHEN role = 'tool' OR tool IS NOT NULL THEN '' ELSE left(text, 400) END AS text
FROM messages WHERE project_id = $1 AND session_id = $2 ORDER BY n;

-- name: page
SELECT * FROM (
    SELECT *, sum(octet_length(text)) OVER (ORDER BY n) - octet_length(text) AS before
    FROM messages WHERE project_id = $1 AND session_id = $2 AND n BETWEEN $3 AND $4
) counted WHERE before < $5 ORDER BY n;

-- name: injections
-- A memory that this project lacks was a personal one, or is gone: only $3 may see such a text.
SELECT n, event, subject, subagent, tokens, shown, compacted, at,
    CASE WHEN $3 OR cardinality(shown) = (SELECT count(*) FROM memories WHERE project_id = $1 AND id = ANY(shown))
        THEN text ELSE '[withheld: it quotes memories outside this project]' END AS text
FROM injections WHERE project_id = $1 AND session_id = $2 ORDER BY n;
