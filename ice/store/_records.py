"""A run, a call and a function: one field for each column. The schema explains them."""

from typing import Literal, TypeAlias

import msgspec

from ice._values import Plain, Span

Status: TypeAlias = Literal["running", "ok", "error", "cancelled", "died"]

INCOMPLETE: dict[str, Plain] = {
    "type": "StoreError",
    "module": "ice.errors",
    "message": "Some of this run's calls were not stored: the disk was full, or the folder moved.",
    "fatal": True,
    "traceback": "",
}
"""The error that a run is stored with when its record is not whole."""


class Run(msgspec.Struct, kw_only=True):
    """One execution of a recipe."""

    id: str
    name: str
    status: Status = "running"
    started: float
    ended: float | None = None
    args: dict[str, Plain]
    result: Plain = None
    error: dict[str, Plain] | None = None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    recipe: str | None = None
    folder: str
    settings: dict[str, Plain]
    process: str | None = None
    repeat: int = 0
    origin: str | None = None
    fork: dict[str, Plain] | None = None
    conversation: str | None = None
    imported: bool = False
    details: dict[str, Plain] | None = None


class Call(msgspec.Struct, gc=False):
    """One traced function call within a run."""

    run: str
    id: int
    parent: int | None
    function: int
    name: str
    args: dict[str, Plain]
    started: float
    status: Status = "running"
    ended: float | None = None
    result: Plain = None
    error: dict[str, Plain] | None = None
    fields: dict[str, Plain] | None = None
    interpolations: dict[str, list[Span]] | None = None
    kind: str | None = None
    key: str | None = None
    served: Literal["cache", "replay", "fork"] | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    step: str | None = None
    step_number: int | None = None
    owner: str | None = None

    @property
    def may_act(self) -> bool:
        """Whether it is a tool or an effect of the user's own, which may change the world."""
        return self.kind in ("tool", "function")

    @property
    def choices(self) -> list[str]:
        """The choices of a `classify`, a closed step's included. Any other call has none."""
        is_classify = self.kind == "model" and self.name == "classify"
        given = self.args.get("choices") if is_classify else None
        return given if isinstance(given, list) else []

    @property
    def notices(self) -> list[Plain]:
        """What it told the user."""
        said = (self.fields or {}).get("notices")
        return said if isinstance(said, list) else []


class Function(msgspec.Struct, frozen=True):
    """One version of a traced function."""

    id: int
    name: str
    module: str
    file: str | None
    line: int | None
    source: str | None
