-- What a checkout last reported of today's code, for the web page. The next report brings back what is missing.
CREATE TABLE surveys (
    project_id integer PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    head text NOT NULL,
    branch text,
    at timestamptz NOT NULL
);

CREATE TABLE surveyed_files (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    path text COLLATE "C" NOT NULL,
    -- Any number that changes when the file does.
    version bigint NOT NULL,
    PRIMARY KEY (project_id, path)
);

-- How a memory stands in that checkout. The row goes when one of its files changes.
CREATE TABLE surveyed_memories (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    label text,
    detail text,
    -- The commit that changed, reverted or removed it.
    sha text,
    PRIMARY KEY (project_id, memory_id),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);

CREATE TABLE surveyed_places (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    path text COLLATE "C" NOT NULL,
    first integer NOT NULL,
    last integer NOT NULL,
    symbol text,
    -- An edit that takes these lines back gets a finding.
    guarded boolean NOT NULL,
    PRIMARY KEY (project_id, memory_id, path),
    FOREIGN KEY (project_id, memory_id) REFERENCES surveyed_memories ON DELETE CASCADE
);
CREATE INDEX surveyed_places_by_path ON surveyed_places (project_id, path);
