-- +goose Up
-- What Errand remembers about each repository.
CREATE TABLE notes (
    id      TEXT PRIMARY KEY,
    repo_id BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    body    TEXT   NOT NULL
);
CREATE INDEX notes_by_repo ON notes (repo_id, seq);
