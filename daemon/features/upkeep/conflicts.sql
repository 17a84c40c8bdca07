-- name: is_due
SELECT EXISTS (
    SELECT FROM memories WHERE project_id = $1 AND kind IN ('decision', 'knowledge')
        AND seq > coalesce((SELECT seq FROM comparisons WHERE project_id = $1), 0)
);

-- name: compared
SELECT coalesce(max(seq), 0) FROM comparisons WHERE project_id = $1;

-- name: notes
-- What was written down to be followed, and so can be withdrawn.
SELECT newest.* FROM unnest(ARRAY['decision', 'knowledge']) AS sought (kind), LATERAL (
    SELECT id, seq, at, paths[1:50] AS paths, left(title, 400) AS title,
        coalesce(left(fields ->> 'choice', 400), '') AS choice
    FROM memories
    WHERE project_id = $1 AND kind = sought.kind AND kind <> 'change' AND status = 'active'
        AND (kind = 'decision' OR origin IN ('agent', 'user'))
    ORDER BY at DESC LIMIT $2
) newest
ORDER BY seq DESC;

-- name: raised
-- The open conflicts whose latest entry in the audit log is by the actor $2.
SELECT l.source, l.target FROM links l
WHERE l.project_id = $1 AND l.type = 'contradicts'
    AND (SELECT count(*) FROM memories WHERE project_id = $1 AND id IN (l.source, l.target) AND retired IS NULL) = 2
    AND $2 = (
        SELECT actor FROM events
        WHERE project_id = $1 AND memory_id = l.source AND action = 'linked' AND note = 'contradicts ' || l.target
        ORDER BY seq + 0 DESC LIMIT 1  -- + 0, or Postgres may walk all of the project's events by seq
    );

-- name: advance
INSERT INTO comparisons VALUES ($1, $2) ON CONFLICT (project_id) DO UPDATE SET seq = $2;
