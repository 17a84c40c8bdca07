-- name: checkpoints
-- The last of each branch: that of $2 first, then those of others since $3.
SELECT id FROM (
    SELECT DISTINCT ON (branch) id, branch, at FROM memories
    WHERE project_id = $1 AND kind <> 'change' AND kind = 'episode' AND origin = 'hook' AND retired IS NULL
        AND (branch IS NOT DISTINCT FROM $2 OR at > $3)
    ORDER BY branch, at DESC, id
) last
ORDER BY branch IS DISTINCT FROM $2, at DESC, id LIMIT 5;

-- name: since_last_time
-- Written in other conversations since this agent was last active on this branch.
SELECT id, count(*) OVER () AS total FROM memories
WHERE project_id = $1 AND retired IS NULL AND kind <> 'episode' AND origin <> 'import' AND session IS DISTINCT FROM $2
    AND updated_at > (
        SELECT max(updated_at) FROM sessions
        WHERE project_id = $1 AND agent IS NOT DISTINCT FROM $3 AND branch IS NOT DISTINCT FROM $4
    )
ORDER BY at DESC, id LIMIT 8;
