-- +goose Up
-- A row for each lane that has work to do. Times are Unix milliseconds.
CREATE TABLE lanes (
    kind      TEXT   NOT NULL,
    name      TEXT   NOT NULL,
    -- Only the River job that carries this epoch may work the lane.
    epoch     TEXT   NOT NULL,
    river_id  BIGINT NOT NULL,
    run_at    BIGINT NOT NULL,
    -- The server that holds the lease, or '' while the lane is queued.
    owner     TEXT   NOT NULL DEFAULT '',
    heartbeat BIGINT NOT NULL DEFAULT 0,
    -- When to run once more, if the lane was woken while it ran.
    again_at  BIGINT,
    PRIMARY KEY (kind, name)
);
