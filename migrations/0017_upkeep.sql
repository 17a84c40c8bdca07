-- A late write asks what was done to its memory since, without reading the whole audit log.
CREATE INDEX events_of_choices ON events (project_id, memory_id)
WHERE action IN (
    'confirmed', 'edited', 'forgotten', 'restored', 'accepted', 'superseded', 'inherited', 'pinned', 'unpinned'
);

-- What the last dry run of a purge showed to someone, as digests. The purge itself must stay within it.
CREATE TABLE dry_runs (
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- Who asked for what.
    digest bytea NOT NULL,
    reach bigint[] NOT NULL,
    PRIMARY KEY (project_id, digest)
);

-- A key has one memory that nothing supersedes. Several of its earlier ones may have the same successor.
DROP INDEX memories_by_key;
CREATE UNIQUE INDEX memories_by_key ON memories (
    project_id, key, kind, (CASE WHEN superseded_by IS NOT NULL THEN id END)
) NULLS NOT DISTINCT;
