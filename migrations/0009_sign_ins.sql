-- A one-time link and, once it is opened, the browser session that replaces it. Like tokens, store-wide.
CREATE TABLE sign_ins (
    digest bytea PRIMARY KEY,
    -- The named token that it stands for; null for the daemon's own.
    token bytea REFERENCES tokens ON DELETE CASCADE,
    opened boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);
