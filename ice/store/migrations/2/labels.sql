-- A verdict on one call. It is a copy, with no foreign key, so that it outlives the run.
CREATE TABLE labels (
    run       TEXT NOT NULL,
    call      INTEGER NOT NULL,  -- 1 for the whole run
    created   REAL NOT NULL,     -- of two labels on the same inputs of a step, the later wins
    step      TEXT NOT NULL,     -- the declared step or traced function
    effect    TEXT NOT NULL,     -- classify, write, retrieve...; empty for a function's own result
    choices   TEXT NOT NULL,     -- JSON: empty unless it is a classify
    inputs    TEXT NOT NULL,     -- JSON: by name
    result    TEXT NOT NULL,     -- JSON: what it gave; for a classify, the most probable choice
    verdict   TEXT NOT NULL CHECK (verdict IN ('right', 'wrong', 'corrected')),
    expected  TEXT NOT NULL,     -- JSON: what it should give, unless the verdict is wrong
    recipe    TEXT NOT NULL,     -- the bare name of the run's recipe
    arguments TEXT NOT NULL,     -- JSON: the run's
    PRIMARY KEY (run, call)
);
CREATE INDEX labels_by_step ON labels (step, created);
