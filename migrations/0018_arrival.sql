-- The seq at which a memory was first stored. Git dates a commit to the second, so this orders those of one second.
ALTER TABLE memories ADD COLUMN first_seq bigint NOT NULL DEFAULT 0;
