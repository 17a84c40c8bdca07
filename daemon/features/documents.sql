-- name: stored
SELECT m.id, m.kind, m.key, m.origin, m.branch, m.retired, m.superseded_by, s.memory_id IS NOT NULL AS has_source,
    s.blob, s.edited_blob, s.commit, s.committed_at, s.on_main, s.clone, s.with_manual, s.successor
FROM memories m
LEFT JOIN LATERAL (SELECT * FROM document_sources WHERE project_id = $1 AND memory_id = m.id LIMIT 1) s ON true
WHERE m.project_id = $1 AND m.kind <> 'change' AND m.kind IN ('decision', 'knowledge')
    AND m.agent = $2 AND starts_with(m.key, 'doc:')
ORDER BY m.seq;

-- name: sources
INSERT INTO document_sources
SELECT $1, memory_id, blob, edited_blob, commit, committed_at, on_main, clone, with_manual, successor
FROM jsonb_populate_recordset(NULL::document_sources, $2)
ON CONFLICT (project_id, memory_id) DO UPDATE SET
    blob = excluded.blob, edited_blob = excluded.edited_blob, commit = excluded.commit,
    committed_at = excluded.committed_at, on_main = excluded.on_main, clone = excluded.clone,
    with_manual = excluded.with_manual, successor = excluded.successor;
