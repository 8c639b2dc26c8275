-- +goose Up
-- Each repository's automations, as its default branch last had them, with their state. The owner is in lower case.
CREATE TABLE standing (
    repo_id BIGINT PRIMARY KEY,
    owner   TEXT    NOT NULL,
    -- Whether it has settings for the owner's other repositories.
    shares  BOOLEAN NOT NULL,
    body    TEXT    NOT NULL
);
CREATE INDEX standing_by_owner ON standing (owner, shares);

-- The jobs that automations started, and the rounds that followed by themselves, whose occasion is empty.
CREATE TABLE automation_runs (
    job_id   TEXT PRIMARY KEY REFERENCES jobs (id),
    repo_id  BIGINT  NOT NULL,
    name     TEXT    NOT NULL,
    occasion TEXT    NOT NULL,
    number   BIGINT  NOT NULL,
    -- Whether it may open a pull request, and in JSON the fingerprint of the change that it has come to propose.
    changes  BOOLEAN NOT NULL,
    proposes TEXT    NOT NULL DEFAULT ''
);
CREATE INDEX automation_runs_by_occasion ON automation_runs (repo_id, name, occasion);
CREATE INDEX automation_runs_by_place ON automation_runs (repo_id, number);

-- The part of daily_spend that was automations'.
ALTER TABLE daily_spend ADD COLUMN automation_micro_usd BIGINT NOT NULL DEFAULT 0;

-- Kept only for the pull requests of automations.
ALTER TABLE pulls ADD COLUMN reviewed BOOLEAN NOT NULL DEFAULT FALSE;
