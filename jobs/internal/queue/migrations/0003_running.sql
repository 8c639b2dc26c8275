-- +goose Up
-- The lanes that have a worker, which are counted for each turn.
CREATE INDEX lanes_running ON lanes (kind, share) WHERE owner <> '';
