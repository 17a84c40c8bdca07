-- Who made a link, and whether a pin was inherited, without reading the whole audit log.
CREATE INDEX events_of_upkeep ON events (project_id, memory_id) WHERE action IN ('linked', 'inherited');

-- Earlier rules raised many false conflicts. The compare job judges its own again.
INSERT INTO jobs (project_id, kind)
SELECT DISTINCT project_id, 'compare' FROM links WHERE type = 'contradicts'
ON CONFLICT DO NOTHING;
