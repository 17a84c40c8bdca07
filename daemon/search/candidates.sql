-- A query that filters starts with the same six parameters: the project, the states, the range of time,
-- the instant at which a memory must still hold, and a tsquery of facets or null.
-- Each look-up by lexeme stands alone, before OFFSET 0 or LIMIT, so that no plan can use another index for it.

-- name: count_with_facets
SELECT count(*) FROM (
    SELECT FROM (SELECT state, at, valid_to FROM index_rows WHERE lexemes @@ $6::text::tsquery OFFSET 0) r
    WHERE $1::integer > 0 AND state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 LIMIT $7
) visible;

-- name: count_in_time
SELECT count(*) FROM (
    SELECT FROM index_rows
    WHERE project_id = $1 AND state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 AND $6::text IS NULL
    ORDER BY at DESC LIMIT $7
) visible;

-- name: matching
-- $7 to $10 and $16 are the probes, $11 and $12 the period that the query names, and $13 is now.
WITH probe AS MATERIALIZED (
    SELECT number, coalesce(query::tsquery && $6::text::tsquery, query::tsquery) AS query,
        weight, most, is_file, is_common
    FROM unnest($7::text[], $8::float8[], $9::integer[], $10::boolean[], $16::boolean[])
        WITH ORDINALITY AS given (query, weight, most, is_file, is_common, number)
), newest AS MATERIALIZED (
    -- strip() unpacks a long tsvector once, and not again for each probe.
    SELECT memory_id, number, at, valid_to, state, kind, origin, words, strip(lexemes) AS lexemes FROM index_rows
    WHERE project_id = $1 AND at >= $3 AND at < $4 ORDER BY at DESC, number DESC LIMIT $14
), held AS MATERIALIZED (
    SELECT probe.number AS probe, weight, is_file, found.* FROM probe, LATERAL (
        SELECT memory_id, number, at, words, kind <> 'episode' AND origin NOT IN ('import', 'hook') AS is_written
        FROM (
            SELECT memory_id, number, at, valid_to, state, kind, origin, words FROM newest
            WHERE is_common AND lexemes @@ query
            UNION ALL
            SELECT * FROM (
                SELECT memory_id, number, at, valid_to, state, kind, origin, words FROM index_rows
                WHERE most > 0 AND lexemes @@ query LIMIT 50000  -- a range of time may leave none of them
            ) indexed
            WHERE NOT is_common OR memory_id NOT IN (SELECT memory_id FROM newest)
        ) r
        WHERE state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 LIMIT nullif(most, 0)
    ) found
), scored AS MATERIALIZED (
    SELECT memory_id, at, is_written, by_files,
        by_words / (1 + 0.7 * words / (1 + avg(words) OVER ())) AS by_words
    FROM (
        SELECT memory_id, min(at) AS at, bool_or(is_written) AS is_written, min(words) AS words,
            coalesce(sum(weight) FILTER (WHERE NOT is_file), 0) AS by_words,
            coalesce(sum(weight) FILTER (WHERE is_file), 0) AS by_files
        FROM held GROUP BY memory_id
    ) summed
), blended AS MATERIALIZED (
    SELECT memory_id, at, is_written,
        1.5 * by_words / best.words + by_files / best.files + (at >= $11 AND at < $12)::integer AS blend
    FROM scored, (SELECT max(by_words) + 1e-9 AS words, max(by_files) + 1e-9 AS files FROM scored) best
)
SELECT
    ARRAY(SELECT memory_id FROM scored WHERE by_words > 0 ORDER BY by_words DESC, at DESC LIMIT $15) AS by_words,
    ARRAY(SELECT memory_id FROM scored WHERE by_files > 0 ORDER BY by_files DESC, at DESC LIMIT $15) AS by_files,
    ARRAY(
        SELECT memory_id FROM blended
        ORDER BY blend / ln(8 + greatest(date_part('epoch', $13 - at), 0) / 86400) DESC, at DESC LIMIT $15
    ) || ARRAY(
        SELECT memory_id FROM index_rows
        WHERE project_id = $1 AND at >= greatest($3, $11) AND at < least($4, $12) ORDER BY at DESC LIMIT $15
    ) AS recent,
    ARRAY(SELECT memory_id FROM blended WHERE is_written ORDER BY blend DESC, at DESC LIMIT $15 / 2) AS written,
    (
        -- By probe: how many hold it and, for a file or a rare term, the newest of them.
        SELECT coalesce(jsonb_object_agg(probe, jsonb_build_array(memories, newest_first)), '{}') FROM (
            SELECT probe, count(*) AS memories FROM held GROUP BY probe
        ) counted LEFT JOIN (
            SELECT probe, (array_agg(memory_id ORDER BY at DESC, number DESC))[:100] AS newest_first FROM held
            WHERE is_file OR probe IN (SELECT probe FROM held GROUP BY probe HAVING count(*) <= 100)
            GROUP BY probe
        ) ordered USING (probe)
    ) AS holders;

-- name: cited
-- By a link, a sha of any length, or the number of a pull request.
SELECT m.id, array_agg(DISTINCT target.id) AS cited
FROM unnest($2::text[]) AS m (id),
LATERAL (SELECT at FROM index_rows WHERE project_id = $1 AND memory_id = m.id LIMIT 1) own,
LATERAL (SELECT cites FROM headings WHERE project_id = $1 AND memory_id = m.id LIMIT 1) heading,
LATERAL (
    (SELECT target FROM links WHERE project_id = $1 AND source = m.id AND type <> 'contradicts' LIMIT 20)
    UNION ALL
    SELECT memory_id FROM unnest(cites) AS name, LATERAL (
        (SELECT memory_id FROM anchors
        WHERE name NOT LIKE '#%' AND project_id = $1 AND type = 'commit'
            AND value >= left(name, 7) AND value < left(name, 7) || '~'
            AND (starts_with(value, name) OR starts_with(name, value))
        ORDER BY value LIMIT 5)
        UNION ALL
        (SELECT memory_id FROM index_rows
        WHERE name LIKE '#%' AND lexemes @@ format('''%s:%s''', $1::integer, name)::tsquery LIMIT 5)
    ) named
) target (id),
LATERAL (SELECT at FROM index_rows WHERE project_id = $1 AND memory_id = target.id LIMIT 1) earlier
WHERE target.id <> m.id COLLATE "C" AND (earlier.at < own.at OR earlier.at = own.at AND $3)
GROUP BY m.id;

-- name: fetch
-- The fields of a `Candidate`. $8 has a tsquery for each file in question, and $9 the terms. Past a long
-- memory's first passages, only those that hold a term are read, and the nearest, whose position is in $13.
-- $10 to $12 are the `Meaning`. $14 has the query's identifiers, and $15 their numbers.
WITH identifier AS MATERIALIZED (
    SELECT number, format('''%s:%s''', $1::integer, stems(word))::tsquery AS query
    FROM unnest($14::text[], $15::bigint[]) AS given (word, number)
)
SELECT r.memory_id AS id, date_part('epoch', r.at), r.state, r.kind, r.origin, r.files,
    ARRAY(SELECT r.lexemes @@ file FROM unnest($8::text[]::tsquery[]) AS file),
    CASE
        WHEN cardinality($15) = 0 OR r.kind = 'episode' THEN '{}'
        WHEN r.kind <> 'change' THEN ARRAY(SELECT number FROM identifier WHERE r.lexemes @@ query)
        ELSE ARRAY(
            SELECT changed FROM footprints, unnest(identifiers) AS changed
            WHERE project_id = $1 AND identifiers && $15 AND changed = ANY($15)
                AND sha = (SELECT key FROM memories WHERE project_id = $1 AND id = r.memory_id LIMIT 1)
        )
    END,
    heading.title_terms, heading.anchor_terms || ' ' || r.symbol_terms, p.*
FROM unnest($7::text[], $13::integer[]) AS asked (id, nearest),
LATERAL (SELECT * FROM index_rows WHERE project_id = $1 AND memory_id = asked.id LIMIT 1) r,
LATERAL (SELECT title_terms, anchor_terms FROM headings WHERE project_id = $1 AND memory_id = asked.id LIMIT 1) heading,
LATERAL (
    SELECT array_agg(position), array_agg(terms), array_agg(aside),
        array_agg(-(vector <#> $11::vector)), array_agg(1 - ((vector - $12::vector) <=> (SELECT $11 - $12)))
    FROM (
        SELECT position, terms, aside, CASE WHEN model = $10 THEN vector::vector END AS vector FROM passages
        WHERE project_id = $1 AND memory_id = asked.id
            AND (position < 40 OR position = nearest OR string_to_array(terms, ' ') && $9)
        ORDER BY position
    ) read
    HAVING count(*) > 0
) p
WHERE state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 AND coalesce(lexemes @@ (SELECT $6::text::tsquery), true);

-- name: states
SELECT id, state FROM unnest($7::text[]) AS id,
LATERAL (SELECT * FROM index_rows WHERE project_id = $1 AND memory_id = id LIMIT 1) r
WHERE state = ANY($2) AND at >= $3 AND at < $4 AND valid_to > $5 AND coalesce(lexemes @@ $6::text::tsquery, true);
