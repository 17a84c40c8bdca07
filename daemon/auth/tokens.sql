-- name: create
INSERT INTO tokens (digest, name, projects, writes) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING *;

-- name: use
WITH stamp AS (
    UPDATE tokens SET used_at = now()
    WHERE digest = $1 AND revoked_at IS NULL AND coalesce(used_at < now() - interval '1 minute', true)
)
SELECT name, projects, writes FROM tokens WHERE digest = $1 AND revoked_at IS NULL;

-- name: revoke
UPDATE tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL RETURNING *;

-- name: follow
UPDATE tokens SET projects = array_remove(array_replace(projects, $1, $2), NULL) WHERE $1 = ANY(projects);
