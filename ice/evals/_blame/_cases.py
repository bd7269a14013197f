"""The forks that a wrong row calls for, and which of them the store already holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ice._values import digest
from ice.evals._blame._searches import answers_are_found
from ice.evals._blame._trials import Sources, Trial, trials_of
from ice.evals._scorers import main_score
from ice.replay import Recorded
from ice.store import (
    Call,
    Evaluation,
    Evaluations,
    Row,
    Store,
    descendants,
    is_declared,
    latest_labels,
    read_labels,
)


@dataclass(frozen=True)
class Case:
    """A wrong row, its run, and its trials in the order of its calls."""

    row: Row
    recorded: Recorded
    trials: list[Trial]
    marking: str
    """Stands for the scorer and the expected answer. A score by any other is out of date."""


def sources_for(
    store: Store,
    evaluation: Evaluation,
    stronger: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Sources:
    model = "fake" if evaluation.settings["mode"] == "fake" else evaluation.settings["model"]
    labels = latest_labels(read_labels(store))
    return Sources(model, labels, stronger, columns or {}, answers_are_found(store, evaluation))


def cases(store: Store, evaluation: Evaluation, sources: Sources) -> Iterator[Case]:
    """Yield each wrong row in turn, so that only the runs in use are in memory."""
    main = evaluation.scorers[main_score(evaluation)]
    options = [part for part in (main.step, main.field, main.rubric, main.code) if part]
    for row in list(Evaluations(store).rows(evaluation.id, wrong=True)):
        recorded = Recorded(store, row.run)
        marking = digest(evaluation.scorer, row.expected, *options)
        trials = {
            (call.id, trial.name): trial
            for call in recorded.calls.values()
            if _is_forked(call, recorded)
            for trial in trials_of(call, recorded.calls.values(), row, sources)
        }
        for run in map(store.run, descendants(store, row.run)):
            if (note := run.fork) and note.get("marking") == marking:
                call, name = key = note["call"], note.get("trial") or note["choose"]
                if note.get("source") in ("stronger", "column"):  # An earlier command named it.
                    trials.setdefault(key, Trial(recorded.calls[call], note["source"], name))
                if key in trials:
                    trials[key].fork = run
        # A search that an earlier command gave a column need not be told the answer.
        given = {each.call.id for each in trials.values() if each.source == "column"}
        kept = (t for t in trials.values() if not (t.source == "answer" and t.call.id in given))
        yield Case(row, recorded, sorted(kept, key=lambda each: each.call.id), marking)


def _is_forked(call: Call, recorded: Recorded) -> bool:
    """A closed step is forked at its choices, and the recipe itself not at all."""
    closed = any(each.choices and is_declared(each) for each in recorded.children.get(call.id, ()))
    return bool(call.parent) and not closed and not recorded.enclosing_effect(call)
