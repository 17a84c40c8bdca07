-- name: requests
SELECT request_id, memory_id FROM events WHERE project_id = $1 AND request_id = ANY($2);

-- name: keys
SELECT id FROM memories WHERE project_id = $1 AND key = ANY($2);

-- name: taken
SELECT m.id FROM unnest($2::text[]) AS asked (id),
    LATERAL (SELECT id FROM memories WHERE project_id = $1 AND id = asked.id LIMIT 1) m;

-- name: former_keys
SELECT value, memory_id FROM anchors
WHERE project_id = $1 AND type = 'commit' AND value = ANY($2) AND detail = 'former key';

-- name: abbreviated
SELECT short, min(id) FROM unnest($2::text[]) AS short JOIN memories ON key > short AND key < short || '~'
WHERE project_id = $1 AND kind = 'change' AND length(key) IN (40, 64) AND superseded_by IS NULL
GROUP BY short HAVING count(DISTINCT id) = 1;

-- name: choices
-- What someone did to these memories that their `updated_at` does not show. The list is that of the index.
SELECT memory_id, action, max(at) FROM events
WHERE project_id = $1 AND memory_id = ANY($2) AND action IN (
    'confirmed', 'edited', 'forgotten', 'restored', 'accepted', 'superseded', 'inherited', 'pinned', 'unpinned'
)
GROUP BY memory_id, action;
