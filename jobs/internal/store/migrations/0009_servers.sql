-- +goose Up
-- What the servers on one PostgreSQL database have in common. It has one row there, and none on SQLite.
CREATE TABLE installation (
    -- The blobs bear the same id.
    id           TEXT PRIMARY KEY,
    -- In PEM: the private key that signs now, and the public keys that it replaced.
    signing_key  TEXT NOT NULL,
    retired_keys TEXT NOT NULL
);

-- The sum of spend for each day since 1970, in UTC. The limits are checked before every call to the model, and a
-- busy month has millions of those.
CREATE TABLE daily_spend (
    day       BIGINT PRIMARY KEY,
    micro_usd BIGINT NOT NULL
);
INSERT INTO daily_spend (day, micro_usd) SELECT at / 86400000, SUM(micro_usd) FROM spend GROUP BY at / 86400000;
