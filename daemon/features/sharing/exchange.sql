-- name: outgoing
SELECT id, line, sent FROM shared_records WHERE project_id = $1 AND (NOT in_ref OR uncleared);

-- name: tip
SELECT tip FROM sharing WHERE project_id = $1;

-- name: shared
SELECT count(DISTINCT memory_id) FROM shared_records WHERE project_id = $1 AND sent AND type = 'words';

-- name: send_again
-- A line that lost a secret as it arrived has another digest than the one that it was known by.
UPDATE shared_records SET sent = false, id = sha256(line) WHERE project_id = $1 AND NOT in_ref;

-- name: known
SELECT r.id, r.line FROM projects p, unnest($2::bytea[]) AS asked (id),
    LATERAL (SELECT * FROM shared_records WHERE project_id = p.project_id AND id = asked.id LIMIT 1) r
WHERE p.name = $1;

-- name: begin
INSERT INTO sharing (project_id) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: start_anew
WITH no_tip AS (UPDATE sharing SET tip = NULL WHERE project_id = $1)
UPDATE shared_records SET in_ref = false, uncleared = false WHERE project_id = $1;

-- name: seen
-- Gives those that were made here, and are in the ref for the first time.
WITH found AS MATERIALIZED (
    SELECT r.* FROM unnest($2::bytea[]) AS asked (id),
        LATERAL (SELECT ctid AS place, id, sent, in_ref FROM shared_records WHERE project_id = $1 AND id = asked.id LIMIT 1) r
), marked AS (
    UPDATE shared_records SET sent = true, in_ref = true
    WHERE ctid = ANY(ARRAY(SELECT place FROM found WHERE NOT in_ref))
)
SELECT id FROM found WHERE NOT sent;

-- name: without_key
-- Those that have asked for a key and lack it. The memory that had it may have been purged.
SELECT r.memory_id FROM shared_records r,
    LATERAL (SELECT key FROM memories WHERE project_id = $1 AND id = r.memory_id LIMIT 1) m
WHERE r.project_id = $1 AND r.type = 'key' AND m.key = r.memory_id;

-- name: note_tip
UPDATE sharing SET tip = $2 WHERE project_id = $1;

-- name: last_purge
SELECT max(at) FROM events WHERE project_id = $1 AND action = 'purged' AND NOT starts_with(actor, $2);
