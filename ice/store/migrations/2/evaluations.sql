-- `name` is now the user's name for it, if one was given, and `function` the recipe's bare name.
ALTER TABLE evaluations ADD COLUMN function TEXT NOT NULL DEFAULT '';
-- JSON: how each score is made, by its name. The first is the main one, which `scorer` names.
ALTER TABLE evaluations ADD COLUMN scorers TEXT NOT NULL DEFAULT '{}';
-- JSON: a hash of what the recipe reads besides its rows: its documents.
ALTER TABLE evaluations ADD COLUMN reads TEXT NOT NULL DEFAULT '{}';
-- How long it has run, without the pauses before resumes.
ALTER TABLE evaluations ADD COLUMN seconds REAL NOT NULL DEFAULT 0;
-- When it last started, stopped or was scored.
ALTER TABLE evaluations ADD COLUMN updated REAL NOT NULL DEFAULT 0;

UPDATE evaluations SET
    function = name,
    scorers = iif(scorer IS NULL, '{}', json_object(scorer, json_object('scorer', scorer))),
    seconds = coalesce(ended - started, 0),
    updated = coalesce(ended, started);

-- JSON: each score by its name, the main one (`score`) included. Null where it does not apply.
ALTER TABLE evaluation_rows ADD COLUMN scores TEXT NOT NULL DEFAULT '{}';
-- JSON: for each score that a model gave, the run that holds that model's calls.
ALTER TABLE evaluation_rows ADD COLUMN judged TEXT NOT NULL DEFAULT '{}';
-- 1 if the answer is "I don't know".
ALTER TABLE evaluation_rows ADD COLUMN declined INTEGER NOT NULL DEFAULT 0;

UPDATE evaluation_rows SET
    scores = coalesce((
        SELECT json_object(scorer, score) FROM evaluations WHERE id = evaluation AND scorer NOT NULL
    ), '{}'),
    declined = EXISTS (SELECT 1 FROM runs WHERE id = run AND result = '"I don''t know"');

-- Every run that belongs to an evaluation: those of its rows, and of its judges.
CREATE VIEW evaluation_runs (evaluation, run) AS
    SELECT evaluation, run FROM evaluation_rows
    UNION ALL
    SELECT evaluation, value FROM evaluation_rows, json_each(judged);
