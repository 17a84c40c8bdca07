-- name: release
DELETE FROM claims
WHERE project_id = $1 AND (expires_at <= $2 OR holder = $3 AND ($4::text[] = '{}' OR path = ANY($4)));

-- name: hold
INSERT INTO claims (project_id, path, holder, agent, branch, worktree, machine, at, expires_at)
SELECT $1, unnest($2::text[]), $3, $4, $5, $6, $7, $8, $9
ON CONFLICT (project_id, path, holder) DO UPDATE SET
    agent = excluded.agent, branch = excluded.branch, worktree = excluded.worktree, machine = excluded.machine,
    at = excluded.at, expires_at = excluded.expires_at;

-- name: held
SELECT holder, path, agent, branch, worktree, machine, at, expires_at FROM claims
WHERE project_id = $1 AND expires_at > $3 AND holder IS DISTINCT FROM $4
    AND ($2::text[] = '{}' OR EXISTS (
        SELECT FROM unnest($2) asked
        WHERE path = asked OR starts_with(path, asked || '/') OR starts_with(asked, path || '/')
    ))
ORDER BY at DESC, holder, path;
