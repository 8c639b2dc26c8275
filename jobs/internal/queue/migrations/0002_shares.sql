-- +goose Up
-- Lanes with the same share take their turns as one.
ALTER TABLE lanes ADD COLUMN share TEXT NOT NULL DEFAULT '';
CREATE INDEX lanes_by_epoch ON lanes (epoch);
CREATE INDEX lanes_by_share ON lanes (kind, share, run_at);

-- The order in which the shares were last given a worker.
CREATE TABLE turns (
    kind  TEXT   NOT NULL,
    share TEXT   NOT NULL,
    turn  BIGINT NOT NULL,
    PRIMARY KEY (kind, share)
);
