-- A 'namesake' row says that two similar names are different entities, so their merge is not proposed again.
ALTER TABLE aliases
    DROP CONSTRAINT aliases_type_check,
    ADD CONSTRAINT aliases_type_check CHECK (type IN ('path', 'entity', 'namesake'));

-- What the chat model has used on each day (UTC), over all projects and daemons.
CREATE TABLE model_usage (
    day date PRIMARY KEY,
    tokens bigint NOT NULL
);
