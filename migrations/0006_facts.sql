-- A 'namesake' row says that two similar names are different entities, so their merge is not proposed again.
ALTER TABLE aliases
    DROP CONSTRAINT aliases_type_check,
    ADD CONSTRAINT aliases_type_check CHECK (type IN ('path', 'entity', 'namesake'));

-- What the chat model has used on each day (UTC), over all projects and daemons.
CREATE TABLE model_usage (
    day date PRIMARY KEY,
    tokens bigint NOT NULL
);

-- How much of each episode the chat model has read. `revision` is set once it has read all of that one.
CREATE TABLE readings (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    characters integer NOT NULL,
    revision integer,
    PRIMARY KEY (project_id, memory_id),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
