"""A tuning file: what `ice tune` learnt about each step. It is data, and names nothing to load."""

import functools
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from ice._text import shorten
from ice._values import Plain, as_text, digest
from ice.errors import UsageError

MAX_VOTERS = 2_000
MAX_VOTED_TEXT = 1_000

_Number = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class _Part(
    msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, dict=True
):
    pass


class Taught(_Part):
    """The result for some inputs. A bare call's one input is `text`."""

    inputs: dict[str, Plain]
    result: Plain


class Calibration(_Part):
    """A choice's score is `trust` * its log probability + its weight + `vote` * its votes."""

    trust: _Number
    weights: dict[str, _Number]
    vote: _Number = 0.0
    embedder: str = ""
    reads: list[str] = []
    """The inputs that are compared for the vote: those that vary."""
    voters: dict[str, list[str]] = {}
    """The labelled inputs of each choice."""


class TunedStep(_Part):
    """A step, how to tell that it has not changed, and what is done to it."""

    name: str
    effect: Literal["classify", "write", "complete"]
    choices: list[str] = []
    """Empty if it has none, or if they vary."""
    declared: str = ""
    """The `fingerprint` of a declared step."""
    head: str = ""
    tail: str = ""
    """How every prompt of a bare call starts and ends."""
    answered_by: str = ""
    """The model whose probabilities were measured."""
    old_instructions: str = ""
    instructions: str = ""
    examples: list[Taught] = []
    corrections: list[Taught] = []
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        named = [each.result for each in (*self.examples, *self.corrections)]
        if calibration := self.calibration:
            named += [*calibration.weights, *calibration.voters]
            if self.effect != "classify" or not self.choices:
                raise ValueError(f"{self.name} has a calibration, but no choices")
            if sum(map(len, calibration.voters.values())) > MAX_VOTERS:
                raise ValueError(f"{self.name} has more than {MAX_VOTERS:,} voters")
        for result in named:
            wants_text = self.effect != "write" and not isinstance(result, str)
            if wants_text or (self.choices and result not in self.choices):
                raise ValueError(f"{self.name} cannot give {shorten(repr(result), 60)}")

    def fits(self, effect: str, request: Mapping[str, Plain]) -> bool:
        """Say whether a request, not yet tuned, is one of this step as it was."""
        if effect != self.effect or (self.choices and {*request["choices"]} != {*self.choices}):
            return False
        if "inputs" in request:
            return self.declared == fingerprint(request)
        prompt = request["prompt"]
        return not self.declared and prompt.startswith(self.head) and prompt.endswith(self.tail)

    def inputs(self, request: Mapping[str, Plain]) -> dict[str, Plain]:
        if self.declared:
            return dict(request["inputs"])
        return {"text": request["prompt"].removeprefix(self.head).removesuffix(self.tail)}

    @functools.cached_property
    def corrected(self) -> dict[str, Plain]:
        """The corrections, by the `inputs_key` of each."""
        return {inputs_key(each.inputs): each.result for each in self.corrections}


class Tuning(_Part):
    format: Literal["ice-tuning"]
    version: Literal[1]
    recipe: str
    model: str
    steps: list[TunedStep]

    def text(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()

    @functools.cached_property
    def memory(self) -> dict[Any, Any]:
        """What this process has worked out for it, or has said about it already."""
        return {}


@functools.lru_cache(maxsize=8)
def read_tuning(text: str) -> Tuning:
    try:
        return msgspec.json.decode(text, type=Tuning)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise UsageError(
            f"The tuning is damaged, or from a newer release: {shorten(str(error), 300)}. Restore"
            " the file, or run `ice tune` again.",
            fatal=True,
        ) from None


def fingerprint(request: Mapping[str, Plain]) -> str:
    """Stand for all that a declared step's author wrote."""
    written = (request.get(name) for name in ("instructions", "examples", "extra_examples"))
    return digest(*written, list(request["inputs"]), request.get("returns"))[:12]


def inputs_key(inputs: Mapping[str, Plain]) -> str:
    return digest(sorted(inputs.items()))


def voted_text(inputs: Mapping[str, Plain], reads: list[str]) -> str:
    return "\n".join(as_text(inputs.get(name)) for name in reads).strip()[:MAX_VOTED_TEXT]


def portable(model: str) -> str:
    """Return a model's name without the folder that it lies in on this machine."""
    return re.sub(r"^(local:)?(?:[/\\~.]|[A-Za-z]:[/\\]).*[/\\](?=.)", r"\1", model)
