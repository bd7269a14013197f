-- Times are seconds since 1970, UTC. Columns marked JSON hold JSON text.

CREATE TABLE runs (
    id            TEXT PRIMARY KEY,  -- 16 random hex digits, so unique across stores
    name          TEXT NOT NULL,     -- the recipe's bare name
    status        TEXT NOT NULL,     -- running, ok, error or cancelled; a run that died stays running
    started       REAL NOT NULL,
    ended         REAL,
    args          TEXT NOT NULL,     -- JSON: the arguments as given, by name
    result        TEXT,              -- JSON
    error         TEXT,              -- JSON: type, module, message, fatal, traceback
    calls         INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,  -- spent by this run: cache hits and replays add nothing
    output_tokens INTEGER NOT NULL,
    cost          REAL,              -- US dollars; NULL when a price is unknown
    recipe        TEXT,              -- file.py:function or module:function; NULL if not importable
    folder        TEXT NOT NULL,     -- the working folder
    settings      TEXT NOT NULL,     -- JSON
    process       TEXT,              -- the file in processes/ that its writer keeps locked
    repeat        INTEGER NOT NULL,  -- which repeat of a row it is, from 0; varies its samples
    origin        TEXT,              -- the run that it replays or forks
    fork          TEXT,              -- JSON: what it changed in the origin
    conversation  TEXT,              -- shared by the turns of one conversation
    imported      INTEGER NOT NULL   -- 1 if it came from an export
);
CREATE INDEX runs_by_start ON runs (started);
CREATE INDEX runs_by_origin ON runs (origin) WHERE origin IS NOT NULL;
CREATE INDEX runs_by_conversation ON runs (conversation, started) WHERE conversation IS NOT NULL;

CREATE TABLE functions (
    id     INTEGER PRIMARY KEY,  -- a hash of the other columns, so each version is stored once
    name   TEXT NOT NULL,        -- qualified: Class.method
    module TEXT NOT NULL,
    file   TEXT,
    line   INTEGER,
    source TEXT
);

CREATE TABLE calls (
    seq            INTEGER PRIMARY KEY,  -- order of writing; a call is written anew when it ends
    run            TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id             INTEGER NOT NULL,     -- order of starting within the run; the recipe is 1
    parent         INTEGER,
    function       INTEGER NOT NULL REFERENCES functions (id),
    name           TEXT NOT NULL,        -- the function's bare name
    status         TEXT NOT NULL,
    started        REAL NOT NULL,
    ended          REAL,
    kind           TEXT,                 -- for an effect: model, search, program...
    key            TEXT,                 -- for an effect: a hash of the whole request
    served         TEXT,                 -- cache, replay or fork; NULL if it really ran
    model          TEXT,                 -- the model or service that really answered
    input_tokens   INTEGER,
    output_tokens  INTEGER,
    cost           REAL,
    args           TEXT NOT NULL,        -- JSON: by name, defaults included
    result         TEXT,                 -- JSON
    error          TEXT,                 -- JSON, as in runs
    fields         TEXT,                 -- JSON: notices, and whatever else the call attached
    interpolations TEXT,                 -- JSON: {argument: [[start, end, expression], ...]}
    UNIQUE (run, id)
);
CREATE INDEX calls_by_parent ON calls (run, parent, id);

-- A long string is stored once. In JSON it stands as {"$ice": "text", "id", "length", "start"},
-- and a long list, whose JSON is the text, as {"$ice": "list", ...}. The id is its last piece's.
CREATE TABLE texts (
    id   TEXT PRIMARY KEY,  -- a hash of the whole text, up to the end of this piece
    text TEXT NOT NULL      -- the piece
);

-- Texts that start alike share their first pieces.
CREATE TABLE text_bases (
    text TEXT PRIMARY KEY REFERENCES texts (id),
    base TEXT NOT NULL REFERENCES texts (id)  -- the piece before it
) WITHOUT ROWID;

CREATE TABLE run_texts (
    run  TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    text TEXT NOT NULL REFERENCES texts (id),
    PRIMARY KEY (run, text)
) WITHOUT ROWID;
