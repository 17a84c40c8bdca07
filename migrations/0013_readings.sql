-- Parts of episodes that the chat model could not read. `readings` moves on past each, and it waits here.
CREATE TABLE unread_parts (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    -- In characters of the episode's body.
    start integer NOT NULL,
    length integer NOT NULL,
    -- Cortex's own words: a server's error may quote the conversation, and a purge does not look here.
    reason text NOT NULL,
    retry_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, memory_id, start),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);

-- Status counts the passages that the embedding model refused.
CREATE INDEX passages_refused ON passages (project_id) WHERE model <> '' AND vector IS NULL;
