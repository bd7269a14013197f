-- For an effect: the declared step or traced function that made it, and its number, from 1, among
-- that function's like effects in the run. Model calls are alike if their choices are the same.
ALTER TABLE calls ADD COLUMN step TEXT;
ALTER TABLE calls ADD COLUMN step_number INTEGER;

UPDATE calls SET step = found.step, step_number = found.number
FROM (
    SELECT effect.seq, caller.name AS step, row_number() OVER (
        PARTITION BY effect.run, caller.name,
            iif(effect.kind = 'model', json_extract(effect.args, '$.choices'), effect.name)
        ORDER BY effect.id
    ) AS number
    FROM calls AS effect JOIN calls AS caller ON caller.run = effect.run AND caller.id = effect.parent
    WHERE effect.kind IS NOT NULL AND caller.kind IS NULL
) AS found
WHERE calls.seq = found.seq;

CREATE INDEX calls_by_step ON calls (step, started) WHERE step IS NOT NULL;

-- JSON: how the result was found: its sources, confidence, and the actions' probabilities.
ALTER TABLE runs ADD COLUMN details TEXT;
