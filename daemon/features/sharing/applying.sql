-- name: naming
SELECT r.memory_id FROM unnest($2::text[]) AS asked (target), LATERAL (
    SELECT * FROM shared_records WHERE project_id = $1 AND target = asked.target OFFSET 0
) r
WHERE r.type IN ('superseded', 'key');

-- name: linking_to
SELECT r.memory_id FROM unnest($2::text[]) AS asked (target), LATERAL (
    SELECT * FROM shared_records WHERE project_id = $1 AND target = asked.target OFFSET 0
) r
WHERE r.type = 'link';

-- name: link
INSERT INTO links (project_id, source, type, target)
SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[]) AS given (source, type, target)
WHERE (SELECT count(*) FROM memories WHERE project_id = $1 AND id IN (given.source, given.target)) = 2
ON CONFLICT DO NOTHING RETURNING source, type, target;

-- name: unlink
DELETE FROM links l USING unnest($2::text[], $3::text[], $4::text[]) AS given (source, type, target)
WHERE (l.project_id, l.source, l.type, l.target) = ($1, given.source, given.type, given.target)
RETURNING l.source, l.type, l.target;
