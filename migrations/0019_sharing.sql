-- Sharing through a git ref. docs/sharing.md has the format of the records.
CREATE TABLE sharing (
    project_id integer PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    -- What was written here up to this seq has its records.
    seq bigint NOT NULL DEFAULT 0,
    -- The commit of the ref whose records have all been received.
    tip bytea
);

-- The records that were received, and those that were made here.
CREATE TABLE shared_records (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    id bytea NOT NULL,
    -- No foreign key: a record may arrive before its memory, and that of a purge outlives it.
    memory_id text COLLATE "C" NOT NULL,
    type text NOT NULL,
    -- The other memory that it names, or the digest of the key that it asks for.
    target text COLLATE "C",
    line bytea NOT NULL,
    -- It has been in the ref, and it is there now.
    sent boolean NOT NULL,
    in_ref boolean NOT NULL,
    -- For a purge: the ref still holds records of the memory.
    uncleared boolean NOT NULL DEFAULT false,
    PRIMARY KEY (project_id, id)
);
CREATE INDEX shared_records_by_memory ON shared_records (project_id, memory_id);
CREATE INDEX shared_records_by_target ON shared_records (project_id, target) WHERE target IS NOT NULL;
CREATE INDEX shared_records_outgoing ON shared_records (project_id) WHERE NOT in_ref OR uncleared;
ALTER TABLE shared_records ALTER line SET STATISTICS 0;

-- A memory as it stood when its records were last made or applied. What differs from this was done here.
CREATE TABLE shared_memories (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    -- The record that its words are from.
    words bytea NOT NULL,
    -- JSON: a digest of each part.
    digests bytea NOT NULL,
    PRIMARY KEY (project_id, memory_id),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);

-- What came from a teammate, and takes effect only if a person here accepts it.
CREATE TABLE offers (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    -- 'rule', 'pin', or 'edit-' and the start of the id of the record that lost.
    type text COLLATE "C" NOT NULL,
    author text NOT NULL,
    at timestamptz NOT NULL,
    -- Null while it waits.
    accepted boolean,
    PRIMARY KEY (project_id, memory_id, type),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
