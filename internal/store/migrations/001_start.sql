-- Times are Unix milliseconds. The SQL here and in the queries is common to SQLite and Postgres.

-- +goose Up
CREATE TABLE accounts (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts (id),
    name       TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    scope      TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE conversations (
    account_id TEXT NOT NULL REFERENCES accounts (id),
    name       TEXT NOT NULL,
    seen_at    BIGINT NOT NULL,
    has_left   BOOLEAN NOT NULL,
    PRIMARY KEY (account_id, name)
);

CREATE TABLE workspaces (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts (id),
    key        TEXT NOT NULL,
    quota_mb   BIGINT NOT NULL,
    kept       BOOLEAN NOT NULL, -- false while it is deleted
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX workspaces_by_key ON workspaces (account_id, key) WHERE kept;

CREATE TABLE snapshots (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts (id),
    box_id     TEXT NOT NULL,
    kept       BOOLEAN NOT NULL, -- false while it is made or deleted, and for a fork's
    name       TEXT NOT NULL,
    box_key    TEXT NOT NULL,    -- set on a checkpoint
    image      TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX snapshots_by_name ON snapshots (account_id, name) WHERE name <> '';
CREATE INDEX snapshots_by_key ON snapshots (account_id, box_key) WHERE box_key <> '';
CREATE INDEX snapshots_by_age ON snapshots (account_id, created_at, id);

CREATE TABLE boxes (
    id           TEXT PRIMARY KEY,
    account_id   TEXT NOT NULL REFERENCES accounts (id),
    box_key      TEXT NOT NULL,
    request_id   TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    snapshot_id  TEXT NOT NULL,    -- what its disk starts as
    config       TEXT NOT NULL,    -- JSON
    state        TEXT NOT NULL,
    reason       TEXT NOT NULL,
    generation   BIGINT NOT NULL,  -- rises with each change of state
    placed       BOOLEAN NOT NULL, -- a node holds its disk
    due_at       BIGINT NOT NULL,  -- no deadline is earlier; 0 when there is none
    notice       TEXT NOT NULL,    -- for the next caller
    steps        BIGINT NOT NULL,
    conversation TEXT NOT NULL,    -- of the last step
    acted_at     BIGINT NOT NULL,  -- when that conversation last used the box
    used_at      BIGINT NOT NULL,
    idle_since   BIGINT NOT NULL,  -- used_at, moved on by the server's downtime
    created_at   BIGINT NOT NULL
);
CREATE INDEX boxes_by_use ON boxes (account_id, used_at, id);
CREATE INDEX boxes_by_due ON boxes (due_at) WHERE due_at > 0;
CREATE UNIQUE INDEX boxes_by_key ON boxes (account_id, box_key) WHERE box_key <> '' AND state NOT IN ('stopped', 'failed');
CREATE UNIQUE INDEX boxes_by_request ON boxes (account_id, request_id) WHERE request_id <> '';
CREATE INDEX boxes_by_workspace ON boxes (workspace_id) WHERE workspace_id <> '';

CREATE TABLE box_labels (
    box_id TEXT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE,
    name   TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (box_id, name)
);

CREATE TABLE steps (
    box_id      TEXT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    kind        TEXT NOT NULL,
    summary     TEXT NOT NULL,
    note        TEXT NOT NULL,
    proc        TEXT NOT NULL, -- the guest's id of its command
    running     BOOLEAN NOT NULL,
    ok          BOOLEAN NOT NULL,
    outcome     TEXT NOT NULL,
    started_at  BIGINT NOT NULL,
    duration_ms BIGINT NOT NULL,
    PRIMARY KEY (box_id, number)
);
