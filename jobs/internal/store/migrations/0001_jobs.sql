-- +goose Up
-- Times are Unix milliseconds. A body is JSON, and changes shape only with a migration.
CREATE TABLE threads (
    id     TEXT PRIMARY KEY,
    -- The thread's latest job.
    job_id TEXT NOT NULL,
    body   TEXT NOT NULL
);

-- The issues and pull requests on which a thread can be spoken to.
CREATE TABLE places (
    repo_id   BIGINT  NOT NULL,
    number    BIGINT  NOT NULL,
    thread_id TEXT    NOT NULL REFERENCES threads (id),
    open_pull BOOLEAN NOT NULL,
    PRIMARY KEY (repo_id, number)
);
CREATE INDEX places_by_thread ON places (thread_id);
CREATE INDEX places_open_pulls ON places (repo_id) WHERE open_pull;

-- The repositories that have had a job, as last seen. Every local folder has the id 0.
CREATE TABLE repos (
    id   BIGINT PRIMARY KEY,
    body TEXT   NOT NULL
);

-- The repositories that a thread concerns, which decide who may see it. A name is in lower case.
CREATE TABLE thread_repos (
    thread_id TEXT   NOT NULL REFERENCES threads (id),
    repo_id   BIGINT NOT NULL REFERENCES repos (id),
    name      TEXT   NOT NULL,
    PRIMARY KEY (thread_id, repo_id)
);
CREATE INDEX thread_repos_by_name ON thread_repos (name);

CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    thread_id  TEXT   NOT NULL REFERENCES threads (id),
    state      TEXT   NOT NULL,
    workspace  TEXT   NOT NULL,
    -- In microseconds, to keep the order of jobs that start together.
    created_us BIGINT NOT NULL,
    -- What listings choose by, in lower case.
    kind       TEXT   NOT NULL DEFAULT '',
    requester  TEXT   NOT NULL DEFAULT '',
    search     TEXT   NOT NULL DEFAULT '',
    body       TEXT   NOT NULL
);
CREATE INDEX jobs_newest ON jobs (created_us, id);
CREATE INDEX jobs_by_state ON jobs (state, created_us, id);
CREATE INDEX jobs_by_requester ON jobs (requester, created_us, id);
CREATE INDEX jobs_by_thread ON jobs (thread_id);
CREATE INDEX jobs_by_workspace ON jobs (workspace);
CREATE UNIQUE INDEX jobs_one_live ON jobs (thread_id) WHERE state IN ('queued', 'running', 'waiting');

-- The audit trail. What concerns no job has an empty job_id.
CREATE TABLE events (
    job_id TEXT   NOT NULL,
    seq    BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    actor  TEXT   NOT NULL,
    action TEXT   NOT NULL,
    detail TEXT   NOT NULL
);
CREATE INDEX events_by_job ON events (job_id, seq);

-- A row for each call to the model.
CREATE TABLE spend (
    job_id             TEXT    NOT NULL REFERENCES jobs (id),
    thread_id          TEXT    NOT NULL,
    at                 BIGINT  NOT NULL,
    model              TEXT    NOT NULL,
    input_tokens       BIGINT  NOT NULL,
    output_tokens      BIGINT  NOT NULL,
    cache_read_tokens  BIGINT  NOT NULL,
    cache_write_tokens BIGINT  NOT NULL,
    micro_usd          BIGINT  NOT NULL,
    priced             BOOLEAN NOT NULL
);
CREATE INDEX spend_by_thread ON spend (thread_id);
CREATE INDEX spend_by_time ON spend (at, micro_usd);

-- The inbox and the outbox. A row stays after it is done, so that its key is not taken twice.
CREATE TABLE mail (
    box      TEXT   NOT NULL,
    key      TEXT   NOT NULL,
    lane     TEXT   NOT NULL,
    seq      BIGINT NOT NULL,
    -- Later mail overtakes a row until due_at, but waits behind it until retry_at.
    due_at   BIGINT NOT NULL,
    retry_at BIGINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    done_at  BIGINT,
    error    TEXT   NOT NULL DEFAULT '',
    body     TEXT   NOT NULL,
    PRIMARY KEY (box, key)
);
CREATE INDEX mail_pending ON mail (box, lane, seq) WHERE done_at IS NULL;

-- How far GitHub's feeds have been read.
CREATE TABLE cursors (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);
