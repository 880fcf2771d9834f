-- Columns named status, work and ending hold JSON. Times are RFC 3339, in UTC.

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    created TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 1,
    -- What to do again after a restart. Null if nobody would be there for the answer.
    work TEXT NOT NULL,
    ending TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX tasks_by_time ON tasks (workspace, created);

CREATE TABLE usage (
    workspace TEXT NOT NULL,
    day TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    milliseconds INTEGER NOT NULL,
    PRIMARY KEY (workspace, day)
);

CREATE TABLE audit (
    -- Counted for each workspace, so that none learns how busy another is.
    id INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    time TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);
