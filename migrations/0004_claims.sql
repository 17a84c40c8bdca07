-- Who is working on which file. A claim is advice to other agents, not a memory, and it expires.
CREATE TABLE claims (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    path text COLLATE "C" NOT NULL,
    holder text COLLATE "C" NOT NULL,
    agent text,
    branch text,
    worktree text,
    at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, path, holder)
);
