CREATE TABLE evaluations (
    id       TEXT PRIMARY KEY,  -- 16 random hex digits, so unique across stores
    name     TEXT NOT NULL,     -- the recipe's bare name
    status   TEXT NOT NULL,     -- as in runs; ok once every row is stored, failed ones included
    started  REAL NOT NULL,
    ended    REAL,
    recipe   TEXT,              -- as in runs
    data     TEXT,              -- the data set's file; NULL if the rows came from Python
    scorer   TEXT,              -- NULL if there are no expected answers
    total    INTEGER NOT NULL,  -- rows times repeats, once it is complete
    options  TEXT NOT NULL,     -- JSON: fixed arguments, column mapping, limit, sample, repeats
    settings TEXT NOT NULL,     -- JSON
    code     TEXT NOT NULL,     -- JSON: a hash of each of the recipe's files
    changes  TEXT NOT NULL,     -- JSON: what was allowed to change when it was resumed
    error    TEXT,              -- why it stopped early
    folder   TEXT NOT NULL,     -- the working folder
    process  TEXT,              -- as in runs
    imported INTEGER NOT NULL   -- 1 if it came from an export
);

-- A row is written in the transaction that ends its run. Its answer is that run's result.
CREATE TABLE evaluation_rows (
    evaluation TEXT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    id         TEXT NOT NULL,     -- the row's id in the data set
    repeat     INTEGER NOT NULL,  -- from 0
    position   INTEGER NOT NULL,  -- its place in the data set, from 0
    run        TEXT NOT NULL REFERENCES runs (id),
    score      REAL,              -- from 0 to 1; NULL if there are no expected answers
    tokens     INTEGER NOT NULL,  -- input and output, cache hits included
    error      TEXT,              -- why the recipe or the scorer failed
    expected   TEXT,              -- JSON: an answer, or a list of accepted ones
    data       TEXT NOT NULL,     -- JSON: the row's columns, by name
    PRIMARY KEY (evaluation, id, repeat)
);
CREATE INDEX evaluation_rows_in_order ON evaluation_rows (evaluation, position, repeat);
CREATE INDEX evaluation_rows_by_run ON evaluation_rows (run);
