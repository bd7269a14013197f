-- For a tool or an effect of the user's own: hashes of the object or closure that it belongs to,
-- by which a fork tells it from another of the same name.
ALTER TABLE calls ADD COLUMN owner TEXT;
