-- +goose Up
-- The operator's named credentials. The key that seals them is never in the database.
CREATE TABLE credentials (
    name       TEXT PRIMARY KEY,
    -- "v1:KEY_ID:BASE64": see package vault.
    sealed     TEXT   NOT NULL,
    version    BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    changed_at BIGINT NOT NULL
);
