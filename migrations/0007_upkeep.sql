-- What a purge leaves: digests of keys and wordings, by which an import knows what not to bring back.
CREATE TABLE tombstones (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    digest text COLLATE "C" NOT NULL,
    PRIMARY KEY (project_id, digest)
);

-- A reader opened a memory, or marked it helpful. Once in an hour counts.
CREATE TABLE uses (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    hour timestamptz NOT NULL,
    reader text COLLATE "C" NOT NULL,
    helpful boolean NOT NULL,
    PRIMARY KEY (project_id, memory_id, hour, reader),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);

-- Notes up to this seq have been compared with the others.
CREATE TABLE comparisons (
    project_id integer PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    seq bigint NOT NULL
);

CREATE INDEX links_contradicting ON links (project_id) WHERE type = 'contradicts';
