-- Clients read these two from git, and read them again if they are missing. They hold no text of any file.
CREATE TABLE fingerprinted (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    sha text COLLATE "C" NOT NULL,
    -- So is every commit behind it.
    whole boolean NOT NULL DEFAULT false,
    PRIMARY KEY (project_id, sha)
);

-- What a commit really did to a file, as fingerprints of lines.
CREATE TABLE footprints (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    sha text COLLATE "C" NOT NULL,
    path text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    -- The first three are guarded: a small commit that says it is a fix, any other small one, and a revert.
    role text NOT NULL CHECK (role IN ('fix', 'small', 'revert', 'deleted', 'other')),
    -- That the commit changed, in all files.
    lines integer NOT NULL,
    added bigint[] NOT NULL,
    removed bigint[] NOT NULL,
    -- How those divide into hunks, and the lines around each. Only clients read it.
    layout bigint[] NOT NULL,
    PRIMARY KEY (project_id, sha, path)
);
CREATE INDEX footprints_by_path ON footprints (project_id, path, at);

-- What the guard told a conversation, and what became of it.
CREATE TABLE findings (
    project_id integer NOT NULL,
    session_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    path text COLLATE "C" NOT NULL,
    line integer NOT NULL,
    sha text,
    -- The commit that the edit was held against.
    base text NOT NULL,
    at timestamptz NOT NULL,
    -- It was said once more, at a commit or the end of a turn.
    reminded boolean NOT NULL DEFAULT false,
    taken_back boolean NOT NULL DEFAULT false,
    -- A person says so. That kind of finding is then never raised for that memory and file.
    wrong boolean NOT NULL DEFAULT false,
    PRIMARY KEY (project_id, session_id, kind, memory_id, path),
    FOREIGN KEY (project_id, session_id) REFERENCES sessions ON DELETE CASCADE,
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
CREATE INDEX findings_by_memory ON findings (project_id, memory_id);

-- A 'lines' anchor is FILE:FIRST-LAST or FILE:SYMBOL. Its detail has the fingerprints of those lines.
ALTER TABLE anchors
    DROP CONSTRAINT anchors_type_check,
    ADD CONSTRAINT anchors_type_check CHECK (type IN ('path', 'symbol', 'commit', 'patch', 'entity', 'lines'));

-- Only on the machine that made a claim does a missing work tree mean that it was removed.
ALTER TABLE claims ADD COLUMN machine text;

-- Each read and edit looks for these few, among a file's thousands of imported commits.
CREATE INDEX memories_written_by_path ON memories USING gin (paths) WHERE kind <> 'change' OR origin <> 'import';
CREATE INDEX links_reverting ON links (project_id) WHERE type = 'reverts';
CREATE INDEX memories_forbidding ON memories (project_id) WHERE jsonb_typeof(fields -> 'forbid') = 'array';
