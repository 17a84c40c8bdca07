-- name: changes
SELECT DISTINCT m.id FROM unnest($2::text[]) sha
JOIN anchors a ON a.project_id = $1 AND a.type = 'commit' AND a.value >= sha AND a.value < sha || '~'
JOIN memories m ON (m.project_id, m.id) = ($1, a.memory_id) AND m.kind = 'change';
