-- +goose Up
-- signing_key is now sealed, so its public half, in PEM, is kept beside it. The database cannot seal a key that it has
-- in the clear: the first server to start does that, and fills this in.
ALTER TABLE installation ADD COLUMN public_key TEXT NOT NULL DEFAULT '';
