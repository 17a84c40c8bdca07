-- name: choices
-- The audit log's entries that settled a row of the inbox, the latest for each row, if it still stands.
WITH recent AS (
    SELECT * FROM events
    WHERE project_id = $1  -- The list is that of the index.
        AND action IN ('superseded', 'both hold', 'accepted', 'dismissed', 'merged', 'kept apart', 'decided')
    ORDER BY seq DESC LIMIT 1000
), about_memories AS (
    SELECT e.*, m.retired, m.superseded_by FROM recent e,
    LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = e.memory_id LIMIT 1) m
), standing AS (
    SELECT seq, at, action, memory_id, superseded_by AS other FROM about_memories e
    WHERE action = 'superseded' AND retired = 'superseded' AND EXISTS (
        SELECT FROM links WHERE project_id = $1 AND type = 'contradicts'
            AND source IN (e.memory_id, e.superseded_by) AND target IN (e.memory_id, e.superseded_by) OFFSET 0
    )
    UNION ALL
    SELECT seq, at, action, memory_id, note FROM about_memories e
    WHERE action = 'both hold' AND retired IS NULL AND EXISTS (
        SELECT FROM links WHERE (project_id, source, target, type) = ($1, e.memory_id, e.note, 'relates') OFFSET 0
    )
    UNION ALL
    SELECT seq, at, action, memory_id, NULL FROM about_memories
    WHERE action = 'accepted' AND retired IS NULL OR action = 'dismissed' AND retired = 'forgotten'
    UNION ALL
    SELECT seq, e.at, CASE WHEN o.accepted THEN 'took' ELSE 'declined' END, e.memory_id, o.type
    FROM about_memories e JOIN offers o ON (o.project_id, o.memory_id) = ($1, e.memory_id)
    WHERE action = 'decided' AND o.accepted IS NOT NULL AND split_part(note, ' ', 3) = split_part(o.type, '-', 1)
    UNION ALL
    SELECT seq, at, action, NULL, note FROM recent WHERE action IN ('merged', 'kept apart')
)
SELECT * FROM (
    SELECT DISTINCT ON (action, memory_id, other) * FROM standing ORDER BY action, memory_id, other, seq DESC
) latest
ORDER BY seq DESC;
