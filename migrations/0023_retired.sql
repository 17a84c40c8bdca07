-- The inbox and the lists of what was retired look at these few, among many thousands of commits.
CREATE INDEX memories_retired ON memories (project_id, at) WHERE retired IS NOT NULL;
