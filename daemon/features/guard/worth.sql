-- name: mark_wrong
-- A commit is one finding, in whichever of its files it was found.
UPDATE findings SET wrong = $5
WHERE project_id = $1 AND memory_id = $2 AND kind = $3 AND (path = $4 OR kind IN ('undoes-fix', 'repeats-reverted'))
RETURNING true;

-- name: unopened
-- Not those that someone pinned, nor those of a finding that was acted on: they have done their work unopened.
-- One that was forgotten in the last hour keeps its place, so that a slip can be undone there.
WITH shown AS (
    SELECT memory_id, count(*) AS times, count(DISTINCT session_id) AS conversations
    FROM injections, unnest(shown) AS memory_id
    WHERE project_id = $1 AND at >= coalesce($2::timestamptz, '-infinity') GROUP BY memory_id
)
SELECT memory_id, times, conversations, count(*) OVER () AS total FROM shown, LATERAL (
    SELECT retired, pinned, kind FROM memories WHERE project_id = $1 AND id = memory_id LIMIT 1
) m
WHERE NOT m.pinned AND m.kind <> 'episode' AND memory_id <> ALL($3)
    AND NOT EXISTS (SELECT FROM uses WHERE project_id = $1 AND memory_id = shown.memory_id OFFSET 0)
    AND (m.retired IS NULL OR m.retired = 'forgotten' AND memory_id = ANY(ARRAY(
        SELECT memory_id FROM (
            SELECT memory_id, action, at FROM events WHERE project_id = $1 ORDER BY seq DESC LIMIT 1000
        ) latest
        WHERE action = 'forgotten' AND at > now() - interval '1 hour'
    )))
ORDER BY times DESC, memory_id LIMIT $4;
