-- Columns named status, plan, input, event and content hold JSON. Times are RFC 3339, in UTC.

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    name TEXT,
    status TEXT NOT NULL,
    started TEXT NOT NULL,
    error TEXT,
    folder TEXT NOT NULL,
    -- The object that lists the work folder's own files.
    base TEXT,
    -- While the run is on a cluster, how many inputs it had when it went there.
    submitted_at INTEGER,
    -- Whether workers may have had effects that the inputs do not show.
    is_in_doubt INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX submitted ON runs (workspace) WHERE submitted_at IS NOT NULL;

-- Apart from runs, so that listing them reads no plan.
CREATE TABLE plans (
    run INTEGER PRIMARY KEY REFERENCES runs,
    plan TEXT NOT NULL
);

-- What the machine was told. Replaying these restores a run.
CREATE TABLE inputs (
    run INTEGER NOT NULL REFERENCES runs,
    batch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    input TEXT NOT NULL,
    PRIMARY KEY (run, batch, position)
);

-- What it answered. Reports are made from these.
CREATE TABLE events (
    run INTEGER NOT NULL REFERENCES runs,
    sequence INTEGER NOT NULL,
    time TEXT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (run, sequence)
);

-- Outputs, and lists of files.
CREATE TABLE objects (
    run INTEGER NOT NULL REFERENCES runs,
    digest TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (run, digest)
);

-- The key is the SHA-256 of a skill's digest, an intent and a check.
CREATE TABLE ladder (
    workspace TEXT NOT NULL,
    key TEXT NOT NULL,
    streak INTEGER NOT NULL,
    PRIMARY KEY (workspace, key)
) WITHOUT ROWID;
