-- name: invite
WITH expired AS (DELETE FROM sign_ins WHERE expires_at < now())
INSERT INTO sign_ins (digest, token, expires_at)
SELECT $1, digest, now() + $3 FROM (
    SELECT digest FROM tokens WHERE name = $2 AND revoked_at IS NULL
    UNION ALL SELECT NULL WHERE $2::text IS NULL
) AS inviter;

-- name: open
UPDATE sign_ins SET digest = $2, opened = true, expires_at = now() + $3
WHERE digest = $1 AND NOT opened AND expires_at > now() RETURNING true;

-- name: find
SELECT t.name, t.projects, t.writes FROM sign_ins s LEFT JOIN tokens t ON t.digest = s.token
WHERE s.digest = $1 AND s.opened AND s.expires_at > now() AND t.revoked_at IS NULL;

-- name: close
DELETE FROM sign_ins WHERE digest = $1;
