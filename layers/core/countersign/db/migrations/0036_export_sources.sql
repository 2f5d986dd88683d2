-- An export remembers what it was drawn from, so that its owner's rights can be judged whenever it is read.
-- It maps each object's id to the level at which its records were read. An upload has none.
ALTER TABLE files.file ADD COLUMN sources jsonb NOT NULL DEFAULT '{}';
