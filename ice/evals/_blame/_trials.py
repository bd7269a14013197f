"""The other results that are worth trying for one call."""

import contextlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ice._values import Plain, as_text, digest
from ice.agents import was_asked_of
from ice.evals._blame._searches import (
    is_search,
    missing_passage,
    question_of,
    right_readings,
    writes,
    wrote_query,
)
from ice.evals._columns import by_key, column_key, is_blank
from ice.store import Call, Label, Row, Run, inputs_of, label_key, result_of

SAMPLES = 2
"""How many other samples are tried for a step that writes."""

Source: TypeAlias = Literal["choice", "sample", "stronger", "label", "column", "question", "answer"]


@dataclass(frozen=True)
class Sources:
    """Where other results come from."""

    model: str
    """The evaluation's. A call that went elsewhere is not sampled again."""
    labels: Mapping[str, Label]
    stronger: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that holds a step's right result, where it is not named after the step."""
    answers_are_found: bool = False
    """Whether a search is expected to find a passage that states the answer."""


@dataclass
class Trial:
    """One other result for one call."""

    call: Call
    source: Source
    name: str
    """Tells it from the call's other trials. For a choice, it is the choice."""
    result: Plain = None
    """Not known beforehand, if a model is to give it."""
    fork: Run | None = None
    """Its stored fork, once that has been scored."""

    @property
    def note(self) -> dict[str, Plain]:
        return (self.fork and self.fork.fork) or {}

    @property
    def fixed(self) -> bool:
        return bool((self.note.get("score") or 0) >= 1)

    @property
    def failed(self) -> bool:
        """Whether its fork was scored 0 because it raised, ran out of time or broke the scorer."""
        return bool(self.note.get("error")) and self.note["score"] is not None

    @property
    def blind(self) -> bool:
        """Whether nothing says that its result is better, so that it may be right by luck."""
        return self.source in ("choice", "sample")

    @property
    def may_misfit(self) -> bool:
        """Whether its result is from the user's data, and so may not be of the call's type."""
        return self.source in ("label", "column", "question", "answer")


def trials_of(call: Call, calls: Collection[Call], row: Row, sources: Sources) -> Iterator[Trial]:
    """Yield a call's trials. The known results of a `classify` are among its choices."""
    known = dict(_known(call, row, sources))
    if writes(call) and wrote_query(call, calls) and (question := question_of(row)):
        known["question"] = question
    if sources.answers_are_found and not known:
        if is_search(call) and (passage := missing_passage(calls, row)):
            known["answer"] = _shaped(passage, call)
        for reading in right_readings(call, calls, row):
            known["answer"] = reading
    if call.choices:
        names = {as_text(result).strip().casefold(): source for source, result in known.items()}
        for choice in _other_choices(call):
            yield Trial(call, names.get(choice.strip().casefold(), "choice"), choice, choice)
    else:
        for source, result in known.items():
            if result != call.result or call.status != "ok":
                yield Trial(call, source, f"{source} {digest(result)}", result)
    if writes(call) and was_asked_of(call, sources.model):
        yield from (Trial(call, "sample", f"sample {number}") for number in range(SAMPLES))
    if sources.stronger and (writes(call) or call.choices):
        yield Trial(call, "stronger", f"stronger {sources.stronger}")


def _other_choices(call: Call) -> list[str]:
    """A recipe that acts on a threshold may not have taken the most probable choice."""
    odds = call.result["probabilities"] if call.status == "ok" else {}
    return [choice for choice in call.choices if odds.get(choice, 0) < 1]


def _known(call: Call, row: Row, sources: Sources) -> Iterator[tuple[Source, Plain]]:
    """Yield the result that the data set gives a call, and the one that a label does."""
    step, effect = call.step or call.name, call.name if call.kind else ""
    name = step if call.kind == "model" else call.name
    cell = by_key(row.data).get(column_key(sources.columns.get(name, name)))
    # A step may share its name with an input, or with the expected answer, which proves nothing.
    meant = name in sources.columns or not (name in row.args or cell == row.expected)
    if meant and not is_blank(cell) and (call.choices or call.kind != "model"):
        yield "column", _shaped(cell, call)
    label = sources.labels.get(label_key(step, effect, inputs_of(call), call.choices))
    if label and label.verdict != "wrong":
        yield "label", label.expected


def _shaped(cell: Plain, call: Call) -> Plain:
    """Give a cell the shape of the call's result: a passage's text may stand for a list of hits."""
    like = [] if call.kind == "search" else result_of(call)
    if isinstance(cell, str) and not isinstance(like, str | None):
        with contextlib.suppress(ValueError):
            cell = json.loads(cell)
    if not isinstance(like, list):
        return cell
    items = cell if isinstance(cell, list) else [cell]
    if call.kind == "search" or any(isinstance(each, dict) and "source" in each for each in like):
        blank = {"title": "", "source": "the data set"}
        return [blank | {"text": item} if isinstance(item, str) else item for item in items]
    return items
