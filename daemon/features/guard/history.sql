-- name: known
SELECT known.* FROM unnest($2::text[]) AS asked (sha),
LATERAL (SELECT sha, whole FROM fingerprinted WHERE project_id = $1 AND sha = asked.sha LIMIT 1) known;

-- name: insert
WITH commits AS (
    INSERT INTO fingerprinted (project_id, sha) SELECT $1, unnest($3::text[]) ON CONFLICT DO NOTHING
)
INSERT INTO footprints (project_id, sha, path, at, role, lines, added, removed, layout, identifiers)
SELECT $1, sha, path, to_timestamp(time), role, lines, added, removed, layout, identifiers
FROM jsonb_to_recordset($2) AS given (
    sha text, path text, time bigint, role text, lines integer, added bigint[], removed bigint[], layout bigint[],
    identifiers bigint[]
)
ON CONFLICT DO NOTHING;

-- name: whole
INSERT INTO fingerprinted (project_id, sha, whole) VALUES ($1, $2, true)
ON CONFLICT (project_id, sha) DO UPDATE SET whole = true;

-- name: culprits
-- For each loss, the commits that account for most of it. The client picks one that its checkout has.
SELECT loss.n, later.sha,
    (
        SELECT left(title, 400) FROM memories
        WHERE project_id = $1 AND key = later.sha AND kind = 'change' AND coalesce(retired, '') <> 'forgotten' LIMIT 1
    ) AS title,
    ARRAY(
        SELECT path FROM footprints
        WHERE project_id = $1 AND sha = later.sha AND path || '' <> later.path AND added && loss.removed LIMIT 3
    ) AS moved_to
FROM jsonb_to_recordset($2) AS loss (n integer, paths text[], since timestamptz, removed bigint[], added bigint[]),
LATERAL (
    SELECT f.sha, f.path, f.at,
        (SELECT count(*) FROM unnest(loss.removed) line WHERE line = ANY(f.removed))
            + (SELECT count(*) FROM unnest(loss.added) line WHERE line = ANY(f.added)) AS lines
    FROM unnest(loss.paths) AS name, LATERAL (
        SELECT * FROM footprints
        WHERE project_id = $1 AND path = name AND at >= loss.since
            AND (removed && loss.removed OR added && loss.added OR role = 'deleted')
        ORDER BY at LIMIT 20
    ) f
    ORDER BY lines DESC, f.at LIMIT 4
) later
ORDER BY loss.n, later.lines DESC, later.at;
