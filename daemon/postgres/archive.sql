-- name: stored_columns
SELECT array_agg(attname::text ORDER BY attnum) FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '';

-- name: sequences
SELECT quote_ident(attname), pg_get_serial_sequence($1, attname) FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attidentity <> '';

-- name: counters
SELECT name, seq, epoch FROM projects;

-- name: keep_counting
-- Subscribers hold a seq, so it must not go back.
UPDATE projects SET seq = greatest(seq, $2), epoch = greatest(epoch, $3) + 1 WHERE name = $1;
