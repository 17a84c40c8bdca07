-- All derived from memories. This migration only makes the tables: the `index` job fills them.

-- A narrow row for each memory, by which a search finds it and filters it. store/index_rows.py explains
-- the lexemes.
CREATE TABLE index_rows (
    project_id integer NOT NULL,
    files integer NOT NULL,
    -- The memory's seq when this row was made. It never changes, so each row is counted once.
    number bigint NOT NULL,
    at timestamptz NOT NULL,
    valid_to timestamptz NOT NULL,
    words integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    state text COLLATE "C" NOT NULL CHECK (state IN ('live', 'replaced', 'retired', 'hidden')),
    kind text NOT NULL,
    origin text NOT NULL,
    symbol_terms text NOT NULL,
    lexemes tsvector NOT NULL,
    PRIMARY KEY (project_id, memory_id),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
-- Every look-up reads the whole pending list, so it is kept short.
CREATE INDEX index_rows_by_lexeme ON index_rows USING gin (lexemes) WITH (gin_pending_list_limit = 512);
CREATE INDEX index_rows_by_number ON index_rows (project_id, number);
CREATE INDEX index_rows_by_time ON index_rows (project_id, at, number);

-- How many memories hold each lexeme. It is counted behind the writes, and so is an estimate.
CREATE TABLE term_counts (
    project_id integer NOT NULL REFERENCES recall_state ON DELETE CASCADE,
    memories integer NOT NULL,
    term text COLLATE "C" NOT NULL,
    PRIMARY KEY (project_id, term)
) WITH (fillfactor = 80);
-- The vocabulary in which a misspelt word is looked up.
CREATE INDEX term_counts_by_length ON term_counts (project_id, length(term), term) WHERE term !~ '[0-9/*=#+]';

-- One bit for each number of a passage's vector. search/nearest.py gives a large project an IVFFlat index.
CREATE TABLE vector_signs (
    project_id integer NOT NULL,
    position integer NOT NULL,
    at timestamptz NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    model text COLLATE "C" NOT NULL,
    signs bit varying NOT NULL,
    PRIMARY KEY (project_id, memory_id, position),
    FOREIGN KEY (project_id, memory_id, position) REFERENCES passages ON DELETE CASCADE
);
CREATE INDEX vector_signs_by_time ON vector_signs (project_id, at);

ALTER TABLE passages DROP COLUMN vector_seq;
ALTER TABLE recall_state
    DROP COLUMN vector_seq,
    -- Memories up to this seq may still lack their index row and their signs.
    ADD COLUMN unfilled bigint NOT NULL DEFAULT 0,
    -- term_counts covers the `counted` rows up to the number `counted_to`, and was begun at the seq `count_began`.
    ADD COLUMN counted integer NOT NULL DEFAULT 0,
    ADD COLUMN counted_to bigint NOT NULL DEFAULT 0,
    ADD COLUMN count_began bigint NOT NULL DEFAULT 0,
    -- The mean of the project's vectors from that model.
    ADD COLUMN centre vector,
    ADD COLUMN centre_model text,
    -- Tuning cannot be due before this seq.
    ADD COLUMN tune_after bigint NOT NULL DEFAULT 0;

INSERT INTO recall_state (project_id, unfilled) SELECT project_id, seq FROM projects
ON CONFLICT (project_id) DO UPDATE SET unfilled = excluded.unfilled;
INSERT INTO jobs (project_id, kind) SELECT project_id, 'index' FROM projects;

-- ANALYZE would keep samples of these, which no plan needs and a purge would not reach.
ALTER TABLE index_rows ALTER lexemes SET STATISTICS 0, ALTER symbol_terms SET STATISTICS 0;
ALTER TABLE term_counts ALTER term SET STATISTICS 0;
ALTER TABLE vector_signs ALTER signs SET STATISTICS 0;
ALTER TABLE recall_state ALTER centre SET STATISTICS 0;

CREATE INDEX memories_by_successor ON memories (project_id, superseded_by) WHERE superseded_by IS NOT NULL;

-- The facts of a predicate that a new one may end, or that may end it. store/validity.sql reads it.
CREATE INDEX memories_facts ON memories (
    project_id, left(fields ->> 'predicate', 200), (fields @> '{"many": true}' OR fields @> '{"ended": true}'),
    (CASE WHEN fields @> '{"many": true}' OR fields @> '{"ended": true}' THEN at
        ELSE greatest(at, coalesce(valid_to, 'infinity')) END)
) WHERE kind = 'fact';
ALTER INDEX memories_facts ALTER 2 SET STATISTICS 0;
