-- +goose Up
-- Tokens for the HTTP API and MCP. A time that is 0 has not come, or never will.
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    -- SHA-256 of the secret, which is random and long enough to need no salt.
    hash       TEXT   NOT NULL UNIQUE,
    name       TEXT   NOT NULL,
    user_id    BIGINT NOT NULL,
    login      TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL DEFAULT 0,
    revoked_at BIGINT NOT NULL DEFAULT 0
);

-- A row is written before its issue is opened, so that a repeat looks for that issue rather than opening another.
CREATE TABLE submissions (
    key      TEXT PRIMARY KEY,
    digest   TEXT   NOT NULL,
    marker   TEXT   NOT NULL,
    begun_at BIGINT NOT NULL,
    job_id   TEXT   NOT NULL
);
