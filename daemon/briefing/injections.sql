-- name: compacted
-- A hook that is wired twice fires twice: the second must not discard what the first has just given.
UPDATE injections SET compacted = true
WHERE project_id = $1 AND session_id = $2 AND subagent = $3 AND NOT compacted
    AND NOT (event = 'compacted' AND at > $4::timestamptz - interval '3 seconds');

-- name: in_context
-- A memory that has been reworded since is news again.
SELECT event, subject, tokens, at, array(
    SELECT unnest(settled)
    EXCEPT SELECT id FROM memories WHERE project_id = $1 AND id = ANY(shown) AND updated_at > i.at
) AS settled
FROM injections i
WHERE project_id = $1 AND session_id = $2 AND subagent = $3 AND NOT compacted;

-- name: insert
INSERT INTO injections (project_id, session_id, n, subagent, event, subject, text, tokens, shown, settled, at)
SELECT $1, $2, coalesce(max(n), 0) + 1, $3, $4, $5, $6, $7, $8, $9, $10
FROM injections WHERE project_id = $1 AND session_id = $2;

-- name: seen
UPDATE sessions SET updated_at = greatest(updated_at, $3) WHERE project_id = $1 AND id = $2;

-- name: take_turn
SELECT pg_advisory_xact_lock($1, hashtext($2));
