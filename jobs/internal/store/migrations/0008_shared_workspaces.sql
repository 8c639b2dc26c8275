-- +goose Up
-- One row for each profile and installation whose jobs share a workspace.
CREATE TABLE shared_workspaces (
    name    TEXT   NOT NULL PRIMARY KEY,
    profile TEXT   NOT NULL,
    owner   TEXT   NOT NULL,
    -- How often it has been reset. This is part of its id, so that every server starts afresh.
    resets  BIGINT NOT NULL DEFAULT 0,
    -- The job that took it last. Whether that still holds it shows in the job.
    holder  TEXT   NOT NULL DEFAULT ''
);

-- The jobs that wait for one. Times are Unix microseconds.
CREATE TABLE shared_queue (
    job_id TEXT   NOT NULL PRIMARY KEY,
    name   TEXT   NOT NULL,
    since  BIGINT NOT NULL,
    -- When the job last asked. One that has stopped asking is passed over, and keeps its place.
    seen   BIGINT NOT NULL
);
