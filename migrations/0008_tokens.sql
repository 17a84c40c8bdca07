-- Named tokens belong to the store, not to a project. A revoked one stays, so that the audit log's names resolve.
CREATE TABLE tokens (
    digest bytea PRIMARY KEY,
    name text NOT NULL,
    -- Names, so that a token can be made before its project's first write. '*' is all but _personal.
    projects text[] NOT NULL,
    writes boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at timestamptz,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;
