-- name: columns
SELECT c.relname::text, a.attname::text, format_type(a.atttypid, NULL), a.attnotnull, a.attnum = ANY(i.indkey)
FROM pg_class c
JOIN pg_attribute a ON a.attrelid = c.oid
JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary
WHERE c.oid = ANY($1::text[]::regclass[])
    AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' AND a.attname <> 'project_id'
ORDER BY a.attnum;

-- name: anchor_is_not_implied
-- Storing a memory anchors it to its own paths and commit.
(t.detail IS NOT NULL OR NOT (
    SELECT t.type = 'path' AND t.value = ANY(m.paths) OR t.type = 'commit' AND m.fields @> jsonb_build_object('sha', t.value)
    FROM memories m WHERE (m.project_id, m.id) = ($1, t.memory_id)
))

-- name: anchor_gains_detail
(project_id, memory_id, type, value) DO UPDATE SET detail = excluded.detail
WHERE t.detail IS NULL AND excluded.detail IS NOT NULL

-- name: session_has_grown
(project_id, id) DO UPDATE SET title = coalesce(nullif(t.title, ''), excluded.title),
    started_at = least(t.started_at, excluded.started_at), updated_at = greatest(t.updated_at, excluded.updated_at),
    messages = excluded.messages, open_from = excluded.open_from, position = excluded.position
WHERE excluded.messages > t.messages

-- name: message_is_same
-- A purge, or a release that redacts more, may have changed the text on one side.
t.key = given.key AND (t.text = given.text OR t.text || given.text ~ '\[(purged|REDACTED)')

-- name: finding_gains_outcome
(project_id, session_id, kind, memory_id, path) DO UPDATE SET reminded = t.reminded OR excluded.reminded,
    taken_back = t.taken_back OR excluded.taken_back, wrong = t.wrong OR excluded.wrong
WHERE excluded.reminded > t.reminded OR excluded.taken_back > t.taken_back OR excluded.wrong > t.wrong

-- name: use_was_helpful
(project_id, memory_id, hour, reader) DO UPDATE SET helpful = true WHERE excluded.helpful AND NOT t.helpful

-- name: injection_quotes_this_project_only
cardinality(t.shown) = (SELECT count(*) FROM memories WHERE project_id = $1 AND id = ANY(t.shown))
