-- +goose Up
-- The switch that pauses new work. It has one row.
CREATE TABLE pause (
    paused BOOLEAN NOT NULL,
    actor  TEXT    NOT NULL,
    at     BIGINT  NOT NULL
);
INSERT INTO pause (paused, actor, at) VALUES (FALSE, '', 0);

-- Changes of a job's state or step that the server has yet to log and count. Any process may add to them.
CREATE TABLE transitions (
    job_id TEXT   NOT NULL,
    seq    BIGINT NOT NULL,
    at_us  BIGINT NOT NULL,
    body   TEXT   NOT NULL,
    PRIMARY KEY (job_id, seq)
);

CREATE INDEX mail_done ON mail (done_at) WHERE done_at IS NOT NULL;
CREATE INDEX jobs_in_state ON jobs (state);

-- The parts of ended jobs whose blobs are gone: 'log' or 'work'.
CREATE TABLE removals (
    job_id TEXT NOT NULL,
    part   TEXT NOT NULL,
    PRIMARY KEY (job_id, part)
);
