-- The web page's activity lists a memory by when it was written, and imported history by when it happened.
CREATE INDEX memories_by_activity
ON memories (project_id, (CASE WHEN origin = 'import' THEN at ELSE updated_at END), first_seq, id);

-- Its filters suggest the agents and branches in use. Imported commits, which are most rows, name neither.
CREATE INDEX memories_by_writer ON memories (project_id, agent, branch) WHERE agent IS NOT NULL OR branch IS NOT NULL;

-- Its inbox lists the latest choices, to undo one.
CREATE INDEX events_of_the_inbox ON events (project_id, seq)
WHERE action IN ('superseded', 'both hold', 'accepted', 'dismissed', 'merged', 'kept apart', 'decided');

CREATE INDEX messages_failed ON messages (project_id, session_id) WHERE failed;
