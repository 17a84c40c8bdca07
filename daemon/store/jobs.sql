-- name: enqueue
INSERT INTO jobs (project_id, kind, position, run_at)
SELECT $1, kind, $3, now() + $4 FROM unnest($2::text[]) AS kind
ON CONFLICT (project_id, kind) DO UPDATE SET asked = jobs.asked + 1, run_at = excluded.run_at;

-- name: lease
-- A parked job, whose time is 'infinity', is ready for any daemon that takes its kind.
UPDATE jobs SET lease = gen_random_uuid(), leased_until = now() + $2, run_at = least(run_at, now())
FROM projects
WHERE projects.project_id = jobs.project_id AND (jobs.project_id, jobs.kind) = (
    SELECT project_id, kind FROM jobs
    WHERE kind = $1 AND (run_at <= now() OR run_at = 'infinity') AND (leased_until IS NULL OR leased_until < now())
    ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED
)
RETURNING jobs.project_id, name, seq, epoch, kind, lease, asked, position, attempts;

-- name: renew
UPDATE jobs SET leased_until = now() + $4 WHERE project_id = $1 AND kind = $2 AND lease = $3;

-- name: advance
UPDATE jobs SET position = $4 WHERE project_id = $1 AND kind = $2 AND lease = $3;

-- name: finish
-- A job that was asked for again while it ran stays.
DELETE FROM jobs WHERE project_id = $1 AND kind = $2 AND lease = $3 AND asked = $4 RETURNING true;

-- name: release
UPDATE jobs
SET lease = NULL, leased_until = NULL, run_at = greatest(run_at, now() + $4), error = $5,
    attempts = CASE WHEN $5::text IS NULL THEN 0 ELSE attempts + 1 END
WHERE project_id = $1 AND kind = $2 AND lease = $3;

-- name: backlog
-- Not now(), which is earlier than this query's snapshot: a job released in between would seem to be waiting.
SELECT kind, error, run_at <= clock_timestamp() OR coalesce(leased_until > now(), false) AS ready
FROM jobs WHERE project_id = $1 AND run_at < 'infinity';

-- name: drop_others
DELETE FROM jobs WHERE kind <> ALL($1::text[]);

-- name: park_others
UPDATE jobs SET run_at = 'infinity', error = NULL, attempts = 0 WHERE kind <> ALL($1::text[]);
