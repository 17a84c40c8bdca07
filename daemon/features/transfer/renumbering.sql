-- name: incoming
-- The messages of $1 in conversations that $2 has too. One that a purge has marked with $3 is still the same
-- if what stands before its first mark, and after its last, agrees.
SELECT m.session_id, m.n, there.messages, twin.n,
    twin.text = m.text OR strpos(twin.text || m.text, $3) > 0
        AND (starts_with(head, its_head) OR starts_with(its_head, head))
        AND (starts_with(tail, its_tail) OR starts_with(its_tail, tail))
FROM messages m
JOIN sessions there ON (there.project_id, there.id) = ($2, m.session_id)
LEFT JOIN messages twin ON (twin.project_id, twin.session_id, twin.key) = ($2, m.session_id, m.key),
LATERAL (
    SELECT split_part(m.text, $3, 1) AS head, reverse(split_part(m.text, $3, -1)) AS tail,
        split_part(twin.text, $3, 1) AS its_head, reverse(split_part(twin.text, $3, -1)) AS its_tail
) ends
WHERE m.project_id = $1 ORDER BY m.session_id, m.n;
