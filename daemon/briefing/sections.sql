-- name: branch_checkpoint
SELECT id FROM memories
WHERE project_id = $1 AND kind = 'episode' AND origin = 'hook' AND retired IS NULL AND branch IS NOT DISTINCT FROM $2
ORDER BY at DESC, id LIMIT 1;

-- name: since_last_time
-- Written in other conversations since this agent was last active on this branch.
SELECT id, count(*) OVER () AS total FROM memories
WHERE project_id = $1 AND retired IS NULL AND kind <> 'episode' AND origin <> 'import' AND session IS DISTINCT FROM $2
    AND updated_at > (
        SELECT max(updated_at) FROM sessions
        WHERE project_id = $1 AND agent IS NOT DISTINCT FROM $3 AND branch IS NOT DISTINCT FROM $4
    )
ORDER BY at DESC, id LIMIT 8;
