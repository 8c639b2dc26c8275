-- +goose Up
-- Browsers that are signed in, and the operator's links that have yet to be used. Only a secret's SHA-256 is kept.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    kind       TEXT   NOT NULL,
    -- Zero for the operator.
    user_id    BIGINT NOT NULL,
    login      TEXT   NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Every pull request that Errand has opened. A thread remembers only its latest in each repository.
CREATE TABLE pulls (
    repo_id   BIGINT  NOT NULL,
    number    BIGINT  NOT NULL,
    -- The job that opened it.
    job_id    TEXT    NOT NULL,
    repo      TEXT    NOT NULL,
    opened_at BIGINT  NOT NULL,
    closed    BOOLEAN NOT NULL,
    merged    BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (repo_id, number)
);
CREATE INDEX pulls_by_job ON pulls (job_id);

CREATE INDEX events_by_time ON events (at, job_id, seq);
CREATE INDEX spend_by_job ON spend (job_id);
