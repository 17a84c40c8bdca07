-- name: of_memories
SELECT r.id, r.line, r.sent FROM unnest($2::text[]) AS asked (id), LATERAL (
    SELECT * FROM shared_records WHERE project_id = $1 AND memory_id = asked.id OFFSET 0
) r;

-- name: add
INSERT INTO shared_records (project_id, sent, in_ref, id, memory_id, type, target, line)
SELECT $1, $2, $2, * FROM unnest($3::bytea[], $4::text[], $5::text[], $6::text[], $7::bytea[])
ON CONFLICT DO NOTHING;

-- name: remove
DELETE FROM shared_records WHERE project_id = $1 AND id = ANY($2);

-- name: bury
WITH gone AS (
    DELETE FROM shared_records WHERE project_id = $1 AND memory_id = ANY($2) AND type <> 'purge'
    RETURNING memory_id, sent
)
SELECT DISTINCT memory_id FROM gone WHERE sent;

-- name: purged
SELECT r.memory_id FROM unnest($2::text[]) AS asked (id), LATERAL (
    SELECT * FROM shared_records WHERE project_id = $1 AND memory_id = asked.id OFFSET 0
) r
WHERE r.type = 'purge';

-- name: uncleared
UPDATE shared_records SET uncleared = true WHERE project_id = $1 AND memory_id = ANY($2) AND type = 'purge';
