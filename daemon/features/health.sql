-- name: database
SELECT (
    split_part(current_setting('server_version'), ' ', 1),
    (SELECT extversion FROM pg_extension WHERE extname = 'vector'),
    pg_database_size(current_database()) >> 20,
    (SELECT coalesce(extract(epoch FROM now() - min(created_at)), 0)::float FROM projects)
);

-- name: jobs
SELECT kind, count(*), count(error) AS failing, max(error) AS error,
    coalesce(extract(epoch FROM now() - min(run_at) FILTER (WHERE lease IS NULL)), 0)::float AS waited
FROM jobs GROUP BY kind ORDER BY kind;
