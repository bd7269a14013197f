-- A soul's state. It refers to no run, so pruning and exporting leave it alone.

CREATE TABLE souls (
    id           TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,  -- as in the runs of its turns
    updated      REAL NOT NULL,
    state        TEXT            -- JSON: process, params, memories, events; NULL before a turn ends
);

-- A row for each entry, so that a turn writes only what it changed.
CREATE TABLE soul_entries (
    soul     TEXT NOT NULL REFERENCES souls (id),
    position INTEGER NOT NULL,
    entry    TEXT NOT NULL,  -- JSON
    PRIMARY KEY (soul, position)
);

-- Perceptions that were accepted, and whose turns have not ended.
CREATE TABLE soul_perceptions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    soul       TEXT NOT NULL REFERENCES souls (id),
    accepted   REAL NOT NULL,
    perception TEXT NOT NULL  -- JSON
);
