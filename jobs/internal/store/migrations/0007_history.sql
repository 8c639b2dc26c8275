-- +goose Up
-- A thread's messages and checkpoints, in order.
CREATE TABLE history (
    thread_id TEXT   NOT NULL REFERENCES threads (id),
    number    BIGINT NOT NULL,
    body      TEXT   NOT NULL,
    PRIMARY KEY (thread_id, number)
);
