-- name: holding
-- Memories that hold any of the texts, in any wording. A stretch is the episode of a stored conversation.
SELECT m.id, m.kind = 'episode' AND starts_with(m.key, '@session/') AS is_stretch
FROM memories m, LATERAL (
    SELECT concat_ws(
        E'\n', m.key, m.title, m.body, m.fields, m.diff, to_jsonb(m.paths), to_jsonb(m.tags), m.author, m.branch,
        (SELECT string_agg(concat_ws(E'\n', title, body, fields, to_jsonb(paths), to_jsonb(tags), author), E'\n')
            FROM revisions WHERE project_id = $1 AND memory_id = m.id)
    ) AS text OFFSET 0
) whole
WHERE m.project_id = $1 AND EXISTS (SELECT FROM unnest($2::text[]) sought WHERE strpos(whole.text, sought) > 0)
ORDER BY m.at, m.id;

-- name: derived
SELECT m.id FROM links l JOIN memories m ON (m.project_id, m.id) = ($1, l.source)
WHERE l.project_id = $1 AND l.target = ANY($2) AND l.type = 'derived_from'
    AND (m.origin = 'model' OR m.agent = 'cortex-reflect');

-- name: revisions
SELECT * FROM revisions WHERE project_id = $1 AND memory_id = ANY($2);

-- name: other_names
SELECT ARRAY['key', 'change', a.value] AS name
FROM anchors a JOIN memories m ON (m.project_id, m.id) = ($1, a.memory_id)
WHERE a.project_id = $1 AND a.memory_id = ANY($2) AND a.type = 'commit' AND m.kind = 'change'
UNION ALL
SELECT ARRAY['request', request_id] FROM events
WHERE project_id = $1 AND memory_id = ANY($2) AND request_id IS NOT NULL;

-- name: first_stored
SELECT least(
    (SELECT min(at) FROM events WHERE project_id = $1 AND memory_id = ANY($2)),
    (SELECT min(updated_at) FROM memories WHERE project_id = $1 AND id = ANY($2))
);

-- name: delete
-- The audit log keeps who did what and when, without the words. The rest goes with the memories' rows.
WITH logged AS (
    UPDATE events SET note = NULL, change = NULL
    WHERE project_id = $1 AND (memory_id = ANY($2) OR EXISTS (
        SELECT FROM unnest($3::text[]) sought WHERE strpos(note, sought) > 0
    ))
), named AS (
    DELETE FROM aliases WHERE project_id = $1
        AND EXISTS (SELECT FROM unnest($3::text[]) sought WHERE strpos(alias || E'\n' || value, sought) > 0)
), fingerprints AS (
    DELETE FROM footprints WHERE project_id = $1 AND (
        sha IN (SELECT value FROM anchors WHERE project_id = $1 AND memory_id = ANY($2) AND type = 'commit')
        OR EXISTS (SELECT FROM unnest($3::text[]) sought WHERE strpos(path, sought) > 0)
    )
), raised AS (
    DELETE FROM findings WHERE project_id = $1
        AND EXISTS (SELECT FROM unnest($3::text[]) sought WHERE strpos(path, sought) > 0)
), rebuilt AS (
    UPDATE projects SET epoch = epoch + 1 WHERE project_id = $1
)
DELETE FROM memories WHERE project_id = $1 AND id = ANY($2);

-- name: blank
UPDATE messages SET text = $5, paths = '{}'
WHERE project_id = $1 AND session_id = $2 AND n BETWEEN $3 AND $4
RETURNING session_id, at;

-- name: messages
SELECT session_id, n, role, text, paths, at FROM messages
WHERE project_id = $1 AND EXISTS (
    SELECT FROM unnest($2::text[] || CASE WHEN role = 'tool' THEN $3::text[] END) sought
    WHERE strpos(text, sought) > 0 OR strpos(array_to_string(paths, E'\n'), sought) > 0
);

-- name: reword
UPDATE messages SET text = $4, paths = $5 WHERE project_id = $1 AND session_id = $2 AND n = $3;

-- name: sessions
-- A conversation's title, and what was injected into it, are clipped copies.
WITH titles AS (
    UPDATE sessions s SET title = $5 WHERE project_id = $1 AND id = ANY($2) AND (
        SELECT strpos(text, $5) > 0 FROM messages
        WHERE project_id = $1 AND session_id = s.id AND role = 'user' ORDER BY n LIMIT 1
    )
)
UPDATE injections SET text = $5, subject = ''
WHERE project_id = $1 AND (session_id = ANY($2) AND subject <> '' OR shown && $4::text[] OR EXISTS (
    SELECT FROM unnest($3::text[]) sought WHERE strpos(subject || E'\n' || text, sought) > 0
));

-- name: drop_revisions
DELETE FROM revisions WHERE project_id = $1 AND memory_id = ANY($2);
