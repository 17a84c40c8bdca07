-- Every key starts with project_id, so that the schema can be distributed by project.

CREATE TABLE projects (
    project_id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    -- Each write locks this row first, so seq order is commit order.
    seq bigint NOT NULL DEFAULT 0,
    -- Raised when rows vanish or move: whatever was derived from the project is then rebuilt.
    epoch integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE memories (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    key text COLLATE "C" NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    fields jsonb NOT NULL,
    diff text,
    paths text[] NOT NULL,
    tags text[] NOT NULL,
    retired text CHECK (retired IN ('superseded', 'archived', 'forgotten', 'proposed')),
    status text GENERATED ALWAYS AS (coalesce(retired, fields ->> 'progress', 'active')) STORED,
    pinned boolean NOT NULL,
    author text,
    agent text,
    origin text NOT NULL,
    branch text,
    session text,
    revision integer NOT NULL,
    at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    valid_to timestamptz,
    superseded_by text COLLATE "C",
    seq bigint NOT NULL,
    PRIMARY KEY (project_id, id)
);
CREATE UNIQUE INDEX memories_by_key ON memories (project_id, key, kind, superseded_by) NULLS NOT DISTINCT;
CREATE INDEX memories_by_seq ON memories (project_id, seq);
CREATE INDEX memories_by_time ON memories (project_id, at, id);
-- Briefings look at these few, among many thousands of commits.
CREATE INDEX memories_notes ON memories (project_id, kind, at) WHERE kind <> 'change';
CREATE INDEX memories_pinned ON memories (project_id, at) WHERE pinned;

CREATE TABLE revisions (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    revision integer NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    fields jsonb NOT NULL,
    paths text[] NOT NULL,
    tags text[] NOT NULL,
    author text,
    agent text,
    written_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, memory_id, revision),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);

CREATE TABLE anchors (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    type text NOT NULL CHECK (type IN ('path', 'symbol', 'commit', 'patch', 'entity')),
    value text COLLATE "C" NOT NULL,
    detail text,
    PRIMARY KEY (project_id, memory_id, type, value),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
CREATE INDEX anchors_by_value ON anchors (project_id, type, value);

-- `alias` is an earlier path, or another name of an entity; `value` is what it became.
CREATE TABLE aliases (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    type text NOT NULL CHECK (type IN ('path', 'entity')),
    alias text COLLATE "C" NOT NULL,
    value text COLLATE "C" NOT NULL,
    PRIMARY KEY (project_id, type, alias, value)
);
CREATE INDEX aliases_by_value ON aliases (project_id, type, value);

CREATE TABLE links (
    project_id integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    target text COLLATE "C" NOT NULL,
    type text NOT NULL
        CHECK (type IN ('follows', 'reverts', 'implements', 'contradicts', 'derived_from', 'relates')),
    PRIMARY KEY (project_id, source, target, type),
    FOREIGN KEY (project_id, source) REFERENCES memories ON DELETE CASCADE,
    FOREIGN KEY (project_id, target) REFERENCES memories ON DELETE CASCADE
);
CREATE INDEX links_by_target ON links (project_id, target);

-- The audit log, the change feed and the Redis outbox. `change` holds a ChangeEvent's own fields.
CREATE TABLE events (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    seq bigint NOT NULL,
    action text NOT NULL,
    memory_id text COLLATE "C",
    actor text NOT NULL,
    note text,
    request_id text COLLATE "C",
    change jsonb,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, seq)
);
CREATE UNIQUE INDEX events_by_request ON events (project_id, request_id) WHERE request_id IS NOT NULL;

-- A job means "bring this project up to date", so there is at most one of a kind.
CREATE TABLE jobs (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    kind text NOT NULL,
    asked bigint NOT NULL DEFAULT 1,
    position bigint NOT NULL DEFAULT 0,
    run_at timestamptz NOT NULL DEFAULT now(),
    lease uuid,
    leased_until timestamptz,
    attempts integer NOT NULL DEFAULT 0,
    error text,
    PRIMARY KEY (project_id, kind)
);
