-- Which version of its file an imported document was read from. It decides which checkouts may change it.
CREATE TABLE document_sources (
    project_id integer NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    blob text,
    edited_blob text,
    commit text,
    committed_at timestamptz,
    on_main boolean NOT NULL,
    clone text NOT NULL,
    with_manual boolean NOT NULL,
    -- The successor that the file named, as against one that a person chose.
    successor text COLLATE "C",
    PRIMARY KEY (project_id, memory_id),
    FOREIGN KEY (project_id, memory_id) REFERENCES memories ON DELETE CASCADE
);
