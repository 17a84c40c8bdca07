-- name: derived
SELECT m.id FROM links l JOIN memories m ON (m.project_id, m.id) = ($1, l.source)
WHERE l.project_id = $1 AND l.target = ANY($2) AND l.type = 'derived_from'
    AND (m.origin = 'model' OR m.agent = 'cortex-reflect');

-- name: revisions
SELECT * FROM revisions WHERE project_id = $1 AND memory_id = ANY($2);

-- name: replies
-- Cortex's own replies quote a memory in clipped pieces, but always with its id.
SELECT session_id, n FROM messages
WHERE project_id = $1 AND role = 'tool' AND EXISTS (SELECT FROM unnest($2::text[]) id WHERE strpos(text, id) > 0);

-- name: injections
-- So does what a hook put into a conversation.
SELECT session_id, n FROM injections
WHERE project_id = $1 AND (shown && $2::text[] OR EXISTS (SELECT FROM unnest($2) id WHERE strpos(text, id) > 0));

-- name: cited
SELECT session_id, n FROM messages WHERE project_id = $1 AND session_id = $2 AND n BETWEEN $3 AND $4;

-- name: first_stored
SELECT least(
    (SELECT min(at) FROM events WHERE project_id = $1 AND memory_id = ANY($2)),
    (SELECT min(updated_at) FROM memories WHERE project_id = $1 AND id = ANY($2)),
    (SELECT min(at) FROM messages WHERE project_id = $1 AND (session_id, n) IN (SELECT * FROM unnest($3::text[], $4::int[]))),
    (SELECT created_at FROM projects WHERE project_id = $1 AND $5)
);
