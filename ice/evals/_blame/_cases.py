"""The forks that a wrong row calls for, and which of them the store already holds."""

from collections.abc import Iterator
from dataclasses import dataclass

from ice._values import digest
from ice.errors import IceError
from ice.replay import Recorded
from ice.store import Call, Evaluation, Evaluations, Row, Run, Store, descendants


@dataclass(frozen=True)
class Trial:
    """One other choice for one `classify` call."""

    call: Call
    choice: str
    fork: Run | None
    """Its stored fork, once that has been scored."""

    @property
    def failed(self) -> bool:
        """Whether its fork was scored 0 because it raised, ran out of time or broke the scorer."""
        note = (self.fork and self.fork.fork) or {}
        return bool(note.get("error")) and note["score"] is not None


@dataclass(frozen=True)
class Case:
    """A wrong row, its run, and its trials in the order of its calls."""

    row: Row
    recorded: Recorded
    trials: list[Trial]
    marking: str
    """Stands for the scorer and the expected answer. A score by any other is out of date."""


def cases(store: Store, evaluation: Evaluation) -> Iterator[Case]:
    """Yield each wrong row in turn, so that only the runs in use are in memory."""
    if evaluation.scorer is None:
        raise IceError(
            f"Evaluation {evaluation.id} has no expected answers, so no row is wrong. Name their"
            f" column with `ice score {evaluation.id} --answer-column COLUMN`."
        )
    for row in list(Evaluations(store).rows(evaluation.id, wrong=True)):
        recorded = Recorded(store, row.run)
        marking = digest(evaluation.scorer, row.expected)
        forks = {
            (run.fork["call"], run.fork["choose"]): run
            for run in map(store.run, descendants(store, row.run))
            if run.fork and run.fork.get("marking") == marking
        }
        trials = [
            Trial(call, choice, forks.get((call.id, choice)))
            for call in recorded.calls.values()
            if call.choices and not recorded.enclosing_effect(call)
            for choice in _other_choices(call)
        ]
        yield Case(row, recorded, trials, marking)


def _other_choices(call: Call) -> list[str]:
    if call.status != "ok":
        return call.choices
    odds = call.result["probabilities"]
    best = max(odds, key=odds.get)
    return [choice for choice in call.choices if choice != best]
