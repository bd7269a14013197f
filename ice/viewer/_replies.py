"""What the API says about runs and calls. The page's TypeScript types are made from these."""

from typing import Any, Literal, TypeVar

from msgspec import Struct

from ice.store import Status

Reply = TypeVar("Reply", bound=Struct)
Served = Literal["cache", "replay", "fork"]
Side = Literal["same", "removed", "added"]
Tokens = list[tuple[str, str]]


def reply_from(record: object, kind: type[Reply], **fields: Any) -> Reply:
    """Return a reply with these fields, whose others are the record's of the same names."""
    others = {name: getattr(record, name) for name in kind.__struct_fields__ if name not in fields}
    return kind(**fields, **others)


class Edit(Struct):
    """How the source of a function differs, line by line."""

    name: str
    words: list[tuple[Side, str]]


class Verdict(Struct):
    """The row of an evaluation that a run is, or comes from, and how its answer scores there."""

    evaluation: str
    name: str
    row: str
    expected: str
    score: float | None


class RunSummary(Struct):
    """A run on one line. `input` and `output` are previews, and `change` is what a fork changed."""

    id: str
    name: str
    status: Status
    started: float
    ended: float | None
    input: str
    output: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    origin: str | None
    forked: bool
    conversation: str | None
    imported: bool
    verdict: Verdict | None
    change: str


class RunList(Struct):
    """A page of runs. `total` counts those that pass the filters; `empty` is of the store."""

    runs: list[RunSummary]
    total: int
    empty: bool


class TurnLinks(Struct):
    """A run's place in its conversation."""

    number: int
    total: int
    previous: str | None
    next: str | None


class Exchange(Struct):
    """What was said in one turn of a conversation, and the replies."""

    run: str
    said: Any
    replies: list[Any]


class RunDetail(RunSummary):
    """A run, how its answer was found, and the runs that it is linked to."""

    last_seen: float
    turn: TurnLinks | None
    exchanges: list[Exchange]
    details: dict[str, Any]
    forks: list[RunSummary]


class CallRow(Struct):
    """A call on one line. `cells` has a preview of each argument."""

    id: int
    name: str
    status: Status
    started: float
    ended: float | None
    kind: str | None
    served: Served | None
    input: str
    output: str
    cells: dict[str, str]
    tokens: int | None
    warning: str | None


class Outline(Struct):
    """Calls' ids, and in the same order their parents. Pass `seq` as `after` for later ones."""

    ids: list[int]
    parents: list[int]
    seq: int
    complete: bool
    rows: list[CallRow]


class Choices(Struct):
    """The probability of each choice, in the order given."""

    choices: list[tuple[str, float]]
    method: str | None
    coverage: float | None
    unseen: list[str]
    explanation: str | None


class Failure(Struct):
    """An exception."""

    type: str
    message: Any
    traceback: Any


class CallDetail(Struct):
    """A call with its values. If `cut`, marks stand for the ends of the longest.

    `step` is the name of an effect's step, and `model_call` the effect of a declared step's call.
    """

    row: CallRow
    function: int
    args: dict[str, Any]
    result: Any
    error: Failure | None
    fields: dict[str, Any]
    cut: bool
    interpolations: dict[str, list[tuple[int, int, str]]]
    classification: Choices | None
    code: Tokens | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    step: str | None
    model_call: int | None


class Source(Struct):
    """A function's text, as pairs of a kind of token and its text."""

    file: str | None
    line: int | None
    tokens: Tokens


class FunctionCount(Struct):
    """How many of a run's calls have this name."""

    name: str
    calls: int


class CallTable(Struct):
    """The calls of one function in order, and the names of their arguments."""

    columns: list[str]
    ids: list[int]
