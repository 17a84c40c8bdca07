-- name: still_or_taken_back
-- A finding that is not made again was taken back, unless its memory was retired or its edit committed.
WITH current AS (
    SELECT f.ctid AS row, EXISTS (
        SELECT FROM jsonb_to_recordset($3) AS found (kind text, memory text, path text)
        WHERE (found.kind, found.memory) = (f.kind, f.memory_id)
            AND (found.path = f.path OR f.kind IN ('undoes-fix', 'repeats-reverted'))
    ) AS stands
    FROM findings f WHERE project_id = $1 AND session_id = $2 AND path = ANY($4) AND NOT taken_back
)
UPDATE findings f SET base = $5, taken_back = NOT stands FROM current
WHERE f.project_id = $1 AND f.session_id = $2 AND f.ctid = current.row AND CASE
    WHEN stands THEN f.base <> $5
    ELSE f.base = $5 AND EXISTS (SELECT FROM memories WHERE project_id = $1 AND id = f.memory_id AND retired IS NULL)
END;

-- name: own
SELECT ARRAY(SELECT id FROM memories WHERE project_id = $1 AND id = ANY($3) AND session || '' = $2);

-- name: outcomes
-- Of one conversation, or of all. A finding is explained once its memory is retired, or a reason about its
-- file is written in that conversation. Some clients' tools know no conversation, so the next hour counts too.
SELECT f.*, CASE
    WHEN f.wrong THEN 'wrong'
    WHEN f.taken_back THEN 'taken-back'
    WHEN EXISTS (SELECT FROM memories WHERE project_id = $1 AND id = f.memory_id AND retired IS NOT NULL)
        OR EXISTS (
            SELECT FROM anchors a, LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = a.memory_id LIMIT 1) m
            WHERE a.project_id = $1 AND a.type = 'path' AND a.value = f.path
                AND m.updated_at > f.at AND m.id <> f.memory_id AND m.origin IN ('agent', 'user')
                AND (m.kind IN ('decision', 'knowledge') OR m.kind = 'change' AND m.body <> '')
                AND (m.session = f.session_id OR m.session IS NULL AND m.updated_at < f.at + interval '1 hour')
        ) THEN 'explained'
    WHEN f.kind = 'touches-risk' THEN 'noted'
    WHEN f.reminded THEN 'ignored'
    ELSE 'open'
END AS outcome
FROM findings f WHERE f.project_id = $1 AND ($2::text IS NULL OR f.session_id = $2)
ORDER BY f.taken_back DESC, f.at;

-- name: raise
INSERT INTO findings AS f (project_id, session_id, kind, memory_id, path, line, sha, base, at, reminded)
SELECT $1, $2, kind, memory, path, line, sha, $4, $5, $6
FROM jsonb_to_recordset($3) AS found (kind text, memory text, path text, line integer, sha text)
ON CONFLICT (project_id, session_id, kind, memory_id, path) DO UPDATE SET
    line = excluded.line, base = excluded.base, taken_back = false, reminded = f.reminded OR excluded.reminded;

-- name: injected
SELECT event AS moment, count(*) AS times, sum(tokens) AS tokens FROM injections
WHERE project_id = $1 AND at >= coalesce($2::timestamptz, '-infinity')
GROUP BY event ORDER BY tokens DESC, event;

-- name: totals
WITH shown AS (
    SELECT memory_id, min(at) AS at FROM injections, unnest(shown) AS memory_id
    WHERE project_id = $1 AND at >= coalesce($2::timestamptz, '-infinity') GROUP BY memory_id
), opened AS (
    SELECT memory_id, max(hour) AS hour FROM uses
    WHERE project_id = $1 AND hour + interval '1 hour' > coalesce($2::timestamptz, '-infinity') GROUP BY memory_id
)
SELECT
    (SELECT count(*) FROM sessions WHERE project_id = $1 AND updated_at >= coalesce($2::timestamptz, '-infinity')
        AND (messages = 0 OR id IN (SELECT session_id FROM injections WHERE project_id = $1))) AS conversations,
    (SELECT count(*) FROM shown) AS shown,
    (SELECT count(*) FROM opened) AS opened,
    (SELECT count(*) FROM shown JOIN opened USING (memory_id) WHERE hour + interval '1 hour' > at) AS shown_and_opened;
