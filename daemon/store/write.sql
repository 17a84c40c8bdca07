-- name: memories
INSERT INTO memories (
    project_id, id, kind, key, title, body, fields, diff, paths, tags, retired, pinned, author, agent,
    origin, branch, session, revision, at, updated_at, valid_to, superseded_by, seq, first_seq
)
SELECT $1, id, kind, key, title, body, fields, diff, paths, tags, retired, pinned, author, agent,
    origin, branch, session, revision, at, updated_at, valid_to, superseded_by, seq, seq
FROM jsonb_populate_recordset(NULL::memories, $2)
ON CONFLICT (project_id, id) DO UPDATE SET
    key = excluded.key, title = excluded.title, body = excluded.body, fields = excluded.fields,
    diff = coalesce(excluded.diff, memories.diff), paths = excluded.paths, tags = excluded.tags,
    retired = excluded.retired, pinned = excluded.pinned, author = excluded.author, agent = excluded.agent,
    origin = excluded.origin, branch = excluded.branch, session = excluded.session,
    revision = excluded.revision, at = excluded.at, updated_at = excluded.updated_at,
    valid_to = excluded.valid_to, superseded_by = excluded.superseded_by, seq = excluded.seq;

-- name: revisions
INSERT INTO revisions (project_id, memory_id, revision, title, body, fields, paths, tags, author, agent, written_at)
SELECT $1, id, revision, title, body, fields, paths, tags, author, agent, updated_at
FROM jsonb_populate_recordset(NULL::memories, $2)
ON CONFLICT DO NOTHING;

-- name: drop_old_paths
DELETE FROM anchors a USING memories m
WHERE a.project_id = $1 AND a.memory_id = ANY($2) AND a.type = 'path'
    AND (m.project_id, m.id) = ($1, a.memory_id) AND a.value <> ALL(m.paths);

-- name: drop_places
DELETE FROM anchors WHERE project_id = $1 AND memory_id = ANY($2) AND type || '' = 'lines';

-- name: anchors
INSERT INTO anchors (project_id, memory_id, type, value, detail)
SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[])
ON CONFLICT (project_id, memory_id, type, value) DO UPDATE SET detail = excluded.detail
WHERE excluded.detail IS NOT NULL;

-- name: events
WITH counter AS (UPDATE projects SET seq = $3 WHERE project_id = $1)
INSERT INTO events (project_id, seq, action, memory_id, actor, note, request_id, change, at)
SELECT $1, seq, action, memory_id, actor, note, request_id, change, at
FROM jsonb_populate_recordset(NULL::events, $2);
