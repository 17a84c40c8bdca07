-- name: incoming
-- The messages of $1 in conversations that $2 has too. One that a purge has marked with $3 is still the same.
SELECT m.session_id, m.n, there.messages, twin.n,
    twin.text = m.text OR twin.n IS NOT NULL AND strpos(twin.text || m.text, $3) > 0
FROM messages m
JOIN sessions there ON (there.project_id, there.id) = ($2, m.session_id)
LEFT JOIN messages twin ON (twin.project_id, twin.session_id, twin.key) = ($2, m.session_id, m.key)
WHERE m.project_id = $1 ORDER BY m.session_id, m.n;
