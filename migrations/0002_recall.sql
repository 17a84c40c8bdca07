-- All derived from memories: `cortex reindex` rebuilds them.

-- A memory's title, paths and tags as search terms, and the commits that its text cites.
CREATE TABLE headings (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    title_terms text NOT NULL,
    anchor_terms text NOT NULL,
    cites text[] NOT NULL,
    PRIMARY KEY (project_id, memory_id),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
CREATE INDEX headings_citing ON headings (project_id) WHERE cites <> '{}';

CREATE TABLE passages (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    position integer NOT NULL,
    at timestamptz NOT NULL,
    aside boolean NOT NULL,
    text text NOT NULL,
    -- Stems in order, between spaces.
    terms text NOT NULL,
    -- Empty until a model has seen the text. The vector stays null if that model refused it.
    model text COLLATE "C" NOT NULL DEFAULT '',
    vector halfvec,
    vector_seq bigint,
    PRIMARY KEY (project_id, memory_id, position),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
CREATE INDEX passages_to_embed ON passages (project_id, model, aside, at DESC);
CREATE INDEX passages_by_vector_seq ON passages (project_id, vector_seq) WHERE vector_seq IS NOT NULL;

CREATE TABLE recall_state (
    project_id integer PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    -- Raised with each batch of vectors, in commit order, so that every daemon can follow.
    vector_seq bigint NOT NULL DEFAULT 0,
    -- Null while the defaults do as well as anything fitted.
    weights jsonb,
    tuned_on integer NOT NULL DEFAULT 0,
    tuned_with text
);

-- Words between spaces, to their English stems in the same order. Stop words are dropped.
CREATE FUNCTION stems(words text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN array_to_string(
    ARRAY(SELECT (ts_lexize('english_stem', word))[1] FROM unnest(string_to_array(words, ' ')) AS word), ' '
);
