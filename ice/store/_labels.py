"""Read and write labels. The schema explains the fields."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import msgspec

from ice._values import Plain, digest, dumps, loads, redact
from ice.store._database import changing, insert
from ice.store._reader import Store
from ice.store._records import Call


class Label(msgspec.Struct, kw_only=True):
    """A verdict on one call, with a copy of what the call was asked and what it gave."""

    run: str
    call: int
    created: float
    step: str
    effect: str
    choices: list[str]
    inputs: dict[str, Plain]
    result: Plain
    verdict: Literal["right", "wrong", "corrected"]
    expected: Plain
    """What the call should give. It is not known if the verdict is `wrong`."""
    recipe: str
    arguments: dict[str, Plain]

    @property
    def key(self) -> str:
        """What it shares with every other label on the same inputs of the same step."""
        return label_key(self.step, self.effect, self.inputs, self.choices)


_FIELDS = Label.__struct_fields__
_JSON = ("choices", "inputs", "result", "expected", "arguments")


def label_key(step: str, effect: str, inputs: Mapping[str, Plain], choices: Sequence[str]) -> str:
    return digest(step, effect, sorted(inputs.items()), sorted(choices))


def is_declared(call: Call) -> bool:
    """Say whether a call is the model effect of a declared step."""
    return call.kind == "model" and {"instructions", "inputs"} <= call.args.keys()


def inputs_of(call: Call) -> dict[str, Plain]:
    """Return what a call was given to work on, without how a model was to go about it."""
    if is_declared(call):
        return dict(call.args["inputs"])
    asked = [name for name in ("prompt", "messages") if call.kind == "model" and name in call.args]
    return {name: call.args[name] for name in asked or call.args}


def result_of(call: Call) -> Plain:
    """Return what a call gave: for a `classify`, its most probable choice."""
    if call.choices and call.status == "ok":
        odds = call.result["probabilities"]
        return max(odds, key=odds.get)
    return call.result


def read_labels(store: Store, *, step: str | None = None, run: str | None = None) -> list[Label]:
    """Return labels, oldest first. `run` may be the start of an id."""
    query = (
        f"{', '.join(_FIELDS)} FROM labels WHERE (?1 IS NULL OR step = ?1)"
        " AND run >= ?2 AND run < ?2 || '~' ORDER BY created"
    )
    return [
        label_from(dict(zip(_FIELDS, cells, strict=True)))
        for cells in store._select(query, step, run or "")
    ]


def label_from(row: Mapping[str, Plain]) -> Label:
    """Return the label in a row of the table, or raise a ValueError."""
    return msgspec.convert({**row, **{name: loads(row[name]) for name in _JSON}}, Label)


def latest_labels(labels: Iterable[Label]) -> dict[str, Label]:
    """Return the label that wins for each key, given labels from oldest to newest.

    A bare `wrong` leaves an earlier right result standing, unless that is the result it condemns.
    """
    latest: dict[str, Label] = {}
    for label in labels:
        earlier = latest.get(label.key)
        if earlier is None or label.verdict != "wrong" or earlier.expected == label.result:
            latest[label.key] = label
    return latest


def write_label(store: Store, label: Label) -> None:
    """Store a label, in place of any on the same call."""
    fields = msgspec.structs.asdict(label)
    fields |= {name: dumps(redact(fields[name])) for name in _JSON}
    with changing(store.folder) as connection:
        insert(connection, f"REPLACE INTO labels ({', '.join(_FIELDS)})", [[*fields.values()]])


def delete_label(store: Store, label: Label) -> None:
    with changing(store.folder) as connection:
        connection.execute("DELETE FROM labels WHERE run = ? AND call = ?", (label.run, label.call))
