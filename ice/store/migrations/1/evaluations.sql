CREATE TABLE evaluations (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL,  -- the recipe's bare name
    status   TEXT NOT NULL,  -- as in runs
    started  REAL NOT NULL,
    ended    REAL,
    recipe   TEXT,           -- as in runs
    data     TEXT,           -- the data set's file
    scorer   TEXT,
    settings TEXT NOT NULL   -- JSON
);

CREATE TABLE evaluation_rows (
    evaluation TEXT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    id         TEXT NOT NULL,  -- the row's id in the data set
    repeat     INTEGER NOT NULL,
    run        TEXT NOT NULL REFERENCES runs (id),
    expected   TEXT,           -- JSON
    score      REAL,
    PRIMARY KEY (evaluation, id, repeat)
);
