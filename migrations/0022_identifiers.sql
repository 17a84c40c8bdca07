-- The identifiers in the lines that the commit changed, each as a CRC-32. Search ranks by them.
ALTER TABLE footprints ADD COLUMN identifiers bigint[] NOT NULL DEFAULT '{}';
