-- name: withdraw
-- The waiting edits of the memories $2, which are then noted afresh, and the waiting pins of $3.
DELETE FROM offers WHERE ctid = ANY(ARRAY(
    SELECT place FROM unnest($2::text[]) AS asked (id), LATERAL (
        SELECT ctid AS place, * FROM offers WHERE project_id = $1 AND memory_id = asked.id OFFSET 0
    ) o
    WHERE accepted IS NULL AND (type LIKE 'edit-%' OR type = 'pin' AND memory_id = ANY($3))
));

-- name: open
INSERT INTO offers (project_id, memory_id, type, author, at)
SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::timestamptz[])
ON CONFLICT (project_id, memory_id, type) DO UPDATE SET author = excluded.author, at = excluded.at, accepted = NULL;

-- name: note_edits
-- One that a teammate has settled counts as dismissed here.
INSERT INTO offers AS o (project_id, memory_id, type, author, at, accepted)
SELECT $1, id, type, author, at, CASE WHEN settled THEN false END
FROM unnest($2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::boolean[]) AS given (id, type, author, at, settled)
ON CONFLICT (project_id, memory_id, type) DO UPDATE SET accepted = NULL WHERE excluded.accepted IS NULL;

-- name: waiting
SELECT o.*, count(*) OVER () AS total FROM offers o,
    LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = o.memory_id LIMIT 1) m
WHERE o.project_id = $1 AND o.accepted IS NULL AND m.retired IS NULL AND CASE o.type
    WHEN 'rule' THEN m.status = 'active' AND m.fields -> 'forbid' ->> 0 IS NOT NULL
    WHEN 'pin' THEN NOT m.pinned
    ELSE true
END
ORDER BY o.at DESC, o.memory_id, o.type LIMIT $2;

-- name: unaccepted
SELECT
    ARRAY(
        SELECT memory_id FROM offers
        WHERE project_id = $1 AND memory_id = ANY($2) AND type = 'rule' AND accepted IS NOT true
    ) AS memories,
    ARRAY(SELECT DISTINCT sha FROM footprints WHERE project_id = $1 AND sha = ANY($3) AND role = 'fix') AS fixes;

-- name: of_memory
SELECT * FROM offers WHERE project_id = $1 AND memory_id = $2 ORDER BY type;

-- name: decide
UPDATE offers SET accepted = $4 WHERE (project_id, memory_id, type) = ($1, $2, $3) RETURNING *;
