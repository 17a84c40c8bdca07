-- name: refresh
-- $3 says whether to replace a row. A memory from an earlier release has vectors, but neither a row nor signs.
WITH signed AS (
    INSERT INTO vector_signs (project_id, memory_id, position, at, model, signs)
    SELECT $1, asked.id, position, at, model, binary_quantize(vector) FROM unnest($2::text[]) AS asked (id), LATERAL (
        SELECT * FROM passages WHERE project_id = $1 AND memory_id = asked.id OFFSET 0
    ) p
    WHERE vector IS NOT NULL AND NOT aside
        AND NOT EXISTS (SELECT FROM index_rows WHERE project_id = $1 AND memory_id = asked.id OFFSET 0)
    ON CONFLICT DO NOTHING
)
INSERT INTO index_rows (
    project_id, memory_id, number, at, valid_to, state, kind, origin, files, words, symbol_terms, lexemes
)
SELECT $1, m.id, m.seq, m.at, coalesce(m.valid_to, 'infinity'),
    CASE
        WHEN m.retired IS NULL THEN 'live'
        WHEN m.retired IN ('forgotten', 'proposed') THEN 'hidden'
        WHEN m.superseded_by IS NOT NULL THEN 'replaced'
        ELSE 'retired'
    END,
    m.kind, m.origin, cardinality(m.paths), cardinality(text.terms), symbols.terms,
    array_to_tsvector(CASE
        WHEN pg_column_size(whole.lexemes) < 1000000 THEN whole.lexemes
        -- A tsvector holds 1 MB. Without repeats, only the largest memories in Chinese or with thousands of
        -- paths come near it, and those lose their longest lexemes.
        ELSE ARRAY(
            SELECT lexeme FROM (
                SELECT lexeme, sum(octet_length(lexeme)) OVER (ORDER BY octet_length(lexeme), lexeme) AS bytes
                FROM unnest(whole.lexemes) AS lexeme GROUP BY lexeme
            ) sized WHERE bytes < 1000000
        )
    END)
FROM unnest($2::text[]) AS asked (id),
LATERAL (SELECT * FROM memories WHERE project_id = $1 AND id = asked.id LIMIT 1) m,
LATERAL (SELECT anchor_terms FROM headings WHERE project_id = $1 AND memory_id = m.id LIMIT 1) heading,
LATERAL (SELECT $1::integer || ':') AS project (prefix),
LATERAL (
    SELECT string_to_array(prefix || replace(coalesce(string_agg(terms, ' '), ''), ' ', ' ' || prefix), ' ') AS terms
    FROM passages WHERE project_id = $1 AND memory_id = m.id
) text,
LATERAL (
    SELECT coalesce(stems(string_agg(translate(value, '_.-:', '') COLLATE "default", ' ')), '') AS terms
    FROM anchors WHERE project_id = $1 AND memory_id = m.id AND type || '' IN ('symbol', 'entity')
) symbols,
LATERAL (
    SELECT array_remove(
        text.terms
        || string_to_array(prefix || replace(heading.anchor_terms || ' ' || symbols.terms, ' ', ' ' || prefix), ' ')
        || ARRAY(
            SELECT prefix || lexeme
            FROM unnest(m.paths) AS path, string_to_array(path, '/') AS parts,
                generate_series(0, least(cardinality(parts) - 1, 20)) AS depth,
                unnest(CASE WHEN depth = 0 THEN ARRAY['/' || path] ELSE ARRAY[
                    '/' || array_to_string(parts[:depth], '/') || '/',
                    '*' || array_to_string(parts[cardinality(parts) - depth + 1:], '/')
                ] END) AS lexeme
        )
        || array_remove(ARRAY[
            prefix || '=kind=' || m.kind,
            prefix || '=branch=' || coalesce(m.branch, ''),
            prefix || '=agent=' || m.agent,
            -- A rejected decision is a dead end too.
            prefix || '=category=' || CASE
                WHEN m.kind = 'decision' AND m.status = 'rejected' THEN 'failed_attempt' ELSE m.fields ->> 'category'
            END,
            prefix || CASE WHEN m.title LIKE '%(#%' THEN substring(right(m.title, 40) FROM '\((#\d{1,9})\)\s*$') END
        ], NULL),
        prefix
    ) AS lexemes OFFSET 0
) whole
ON CONFLICT (project_id, memory_id) DO UPDATE
SET at = excluded.at, valid_to = excluded.valid_to, state = excluded.state, origin = excluded.origin,
    files = excluded.files, words = excluded.words, symbol_terms = excluded.symbol_terms, lexemes = excluded.lexemes
WHERE $3;
