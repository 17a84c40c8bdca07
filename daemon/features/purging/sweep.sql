-- name: columns
SELECT c.relname::text AS table, a.attname::text AS name,
    a.attgenerated = '' AND a.atttypid = ANY('{text, varchar, text[], varchar[], jsonb}'::regtype[]) AS is_text,
    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND a.attnum = ANY(indkey)) AS in_key,
    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND a.attnum = ANY(indkey)) AS is_unique
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
WHERE c.oid = ANY($1::text[]::regclass[]) AND a.attnum > 0 AND NOT a.attisdropped AND a.attname <> 'project_id'
    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'project_id')
ORDER BY c.oid, a.attnum;

-- name: emptied
-- The table and those of its indexes that have no rows, if they have been sampled.
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE (c.oid = $1::text::regclass OR c.oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = $1::text::regclass))
    AND c.reltuples = 0 AND EXISTS (SELECT FROM pg_stats WHERE (schemaname, tablename) = (n.nspname, c.relname));

-- name: may_drop_samples
SELECT has_table_privilege('pg_catalog.pg_statistic', 'DELETE');

-- name: drop_samples
DELETE FROM pg_catalog.pg_statistic WHERE starelid = ANY($1);
