-- A soul's scheduled events, a row each, so that a turn writes only those that it changes.

CREATE TABLE soul_events (
    soul  TEXT NOT NULL REFERENCES souls (id),
    id    TEXT NOT NULL,
    event TEXT NOT NULL,  -- JSON
    UNIQUE (soul, id)
);

INSERT INTO soul_events
SELECT souls.id, json_extract(each.value, '$.id'), each.value
FROM souls, json_each(souls.state, '$.events') AS each
ORDER BY souls.id, each.key;

UPDATE souls SET state = json_remove(state, '$.events');
