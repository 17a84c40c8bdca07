CREATE TABLE sessions (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    id text COLLATE "C" NOT NULL,
    agent text,
    branch text,
    title text NOT NULL DEFAULT '',
    started_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    messages integer NOT NULL DEFAULT 0,
    -- The first message of the last stretch, which later messages may still join.
    open_from integer NOT NULL DEFAULT 1,
    -- How far the client's log has been read, in bytes.
    position bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (project_id, id)
);
CREATE INDEX sessions_by_time ON sessions (project_id, updated_at, id);

-- Append-only: `n` counts from 1 without gaps, and citations rely on it.
CREATE TABLE messages (
    project_id integer NOT NULL,
    session_id text COLLATE "C" NOT NULL,
    n integer NOT NULL,
    key text COLLATE "C" NOT NULL,
    role text NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
    text text NOT NULL,
    tool text,
    call_id text,
    paths text[] NOT NULL,
    failed boolean NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (project_id, session_id, n),
    UNIQUE (project_id, session_id, key),
    FOREIGN KEY (project_id, session_id) REFERENCES sessions ON DELETE CASCADE
);

-- What hooks put before an agent.
CREATE TABLE injections (
    project_id integer NOT NULL,
    session_id text COLLATE "C" NOT NULL,
    n integer NOT NULL,
    -- A subagent has a context of its own. Empty for the main agent.
    subagent text NOT NULL,
    event text NOT NULL,
    subject text NOT NULL,
    text text NOT NULL,
    tokens integer NOT NULL,
    shown text[] NOT NULL,
    -- What need not be said again: ids of memories, and digests of remarks.
    settled text[] NOT NULL,
    compacted boolean NOT NULL DEFAULT false,
    at timestamptz NOT NULL,
    PRIMARY KEY (project_id, session_id, n),
    FOREIGN KEY (project_id, session_id) REFERENCES sessions ON DELETE CASCADE
);

CREATE INDEX memories_by_session ON memories (project_id, session) WHERE session IS NOT NULL;
