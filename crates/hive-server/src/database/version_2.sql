-- The task whose conversation it continues.
ALTER TABLE tasks ADD COLUMN previous TEXT;
-- The name of its work folder, where that is not its own id.
ALTER TABLE tasks ADD COLUMN folder TEXT;
CREATE INDEX tasks_by_folder ON tasks (workspace, folder) WHERE folder IS NOT NULL;

-- Conversations, and what OpenAI's API stores.
CREATE TABLE objects (
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    -- The task, work folder or object that it is removed with.
    parent TEXT NOT NULL,
    -- In seconds since 1970.
    expires INTEGER,
    -- JSON.
    data TEXT NOT NULL,
    PRIMARY KEY (workspace, kind, id)
);
CREATE INDEX objects_by_parent ON objects (workspace, parent);
CREATE INDEX objects_by_expiry ON objects (expires) WHERE expires IS NOT NULL;
