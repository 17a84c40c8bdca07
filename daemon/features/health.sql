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
FROM jobs WHERE run_at < 'infinity' GROUP BY kind ORDER BY kind;

-- name: set_aside
-- One row for each kind of job and reason. $2 says whether there is an embedding model, $3 a chat model.
SELECT job, reason, count(*) AS parts, (array_agg(DISTINCT memory_id))[:5] AS memories
FROM (
    SELECT 'embed' AS job, 'The embedding model fails on their text.' AS reason, memory_id
    FROM passages WHERE $2 AND project_id = $1 AND model <> '' AND vector IS NULL
    UNION ALL
    SELECT 'extract', reason, memory_id FROM unread_parts WHERE $3 AND project_id = $1
) aside
WHERE EXISTS (SELECT FROM memories m WHERE (m.project_id, m.id) = ($1, memory_id) AND m.retired IS NULL)
GROUP BY job, reason ORDER BY job, reason;
