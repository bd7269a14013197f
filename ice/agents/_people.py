"""A person's answer to each of an agent's methods, and their approval.

Each function takes the model's `draft`, or None where the person answers alone.
"""

import contextlib
import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ice._models import Message, as_plain_turns
from ice._text import shorten
from ice._values import Plain, as_text
from ice.agents._rendering import Form
from ice.agents._reply import Shape
from ice.agents._task import Task
from ice.agents._terminal import ask, in_line
from ice.errors import IceError
from ice.trace import Effect, Outcome, perform


class NotApprovedException(IceError):
    """The person said no."""


async def approve(description: str) -> None:
    """Ask the person for a yes or a no, and raise `NotApprovedException` on a no."""

    async def execute(seed: int) -> Outcome:
        return Outcome(await ask(description, "Approve? (y/n)", _yes_or_no), model="human")

    request = {"description": description}
    effect = Effect(
        kind="person", function=approve, request=request, execute=execute, provider="human"
    )
    with in_line():
        if not await perform(effect):
            raise NotApprovedException(f"Not approved: {shorten(description, 200)}")


def describe(request: Mapping[str, Any], result: Plain) -> str:
    """Show what a model was asked and what it said, for approval."""
    if "texts" in request:
        return "\n".join(["Embedded:", *(f"- {shorten(text, 100)}" for text in request["texts"])])
    if "inputs" in request:
        inputs = (f"{name}: {as_text(value)}" for name, value in request["inputs"].items())
        asked = "\n".join([request["instructions"], *inputs])
        said: Any = _odds(result["probabilities"]) if "choices" in request else json.dumps(result)
    elif "messages" in request:
        calls = (
            f"{call['name']}({json.dumps(call['arguments'])})" for call in result["tool_calls"]
        )
        asked, said = _transcript(request["messages"]), " ".join([result["text"], *calls]).strip()
    else:
        asked = "\n\n".join(request[n] for n in ("prompt", "context", "question") if n in request)
        said = _odds(result.get("probabilities", result)) if isinstance(result, dict) else result
    return f"{asked}\n\nThe model says: {f'{said:.0%}' if isinstance(said, float) else said}"


async def complete(draft: str | None, *, prompt: str, default: str) -> str:
    return await ask(prompt, "Continue", str, default if draft is None else draft)


async def classify(
    draft: Plain, *, prompt: str, choices: Sequence[str], default: str | None
) -> Plain:
    names = [choice.strip() for choice in choices]
    numbered = not any(name.isdecimal() for name in names)  # Or "2" could mean two things.
    lines = [f"  {n}. {name}" if numbered else f"  {name}" for n, name in enumerate(names, 1)]
    if draft:
        odds = draft["probabilities"]
        lines = [f"{line}  ({odds[c]:.0%})" for line, c in zip(lines, choices, strict=True)]
        default = max(odds, key=odds.get)

    def read(text: str) -> int:
        for spelling in (str, str.casefold):
            if spelling(text) in (spelt := list(map(spelling, names))):
                return spelt.index(spelling(text))
        if numbered and text.isdecimal() and 1 <= int(text) <= len(names):
            return int(text) - 1
        raise ValueError(f"Type one of the choices{', or its number' if numbered else ''}.")

    picked = await ask("\n".join([prompt, "", *lines]), "Choose", read, (default or "").strip())
    return {
        "probabilities": {choice: float(n == picked) for n, choice in enumerate(choices)},
        "method": "human",
        "coverage": None,
        "unseen": [],
        "explanation": None,
    }


async def chat(draft: Plain, *, messages: Sequence[Message], shape: Shape | None) -> Plain:
    if draft and draft["tool_calls"]:
        await approve(describe({"messages": messages}, draft))
        return draft

    def read(text: str) -> Plain:
        value = None
        if shape:
            try:
                value = shape.read(text)
            except ValueError as error:
                with contextlib.suppress(ValueError):  # A person need not quote a string.
                    return read_as(json.dumps(text), shape.read(json.dumps(text)))
                raise ValueError(f"That will not do: {error}.") from None
        return read_as(text, value)

    def read_as(text: str, value: Plain) -> Plain:
        return {"text": text, "value": value, "tool_calls": [], "truncated": False}

    wanted = f"\n\nReply with JSON for this schema: {json.dumps(shape.schema)}" if shape else ""
    return await ask(_transcript(messages) + wanted, "Reply", read, draft["text"] if draft else "")


async def do(draft: Plain, *, task: Task) -> Plain:
    """Answer a step. A person is spared its examples."""
    form = task.form
    bare = dataclasses.replace(task, examples=())
    shown = "\n\n".join(message["content"] for message in bare.messages())
    if task.choices:
        return await classify(draft, prompt=shown, choices=task.choices, default=None)
    if not form.is_text:
        drafted = None if draft is None else {"text": form.show(draft), "tool_calls": []}
        return (await chat(drafted, messages=bare.messages(), shape=Shape(task.returns)))["value"]
    parts = (task.returns or {}).get("properties")
    if not parts:
        return await ask(shown, "Reply", form.read, draft or "")
    found = {}
    for name, part in parts.items():
        found[name] = await ask(
            shown, name.capitalize(), Form(part).read, (draft or {}).get(name) or ""
        )
        shown = ""
    return found


async def predict(draft: Plain, *, context: str, default: str) -> Plain:
    default = next(iter(draft), "").strip() if draft else default
    return {await ask(context, "Next word", str, default): 1.0}


async def relevance(draft: Plain, *, context: str, question: str, default: float | None) -> float:
    def read(text: str) -> float:
        with contextlib.suppress(ValueError):
            return float(_yes_or_no(text)) if text.isalpha() else _fraction(text)
        raise ValueError("Type a number from 0 to 1, or y or n.")

    start = default if draft is None else draft
    shown = "" if start is None else f"{start:.2f}"
    return await ask(f"{context}\n\nQuestion: {question}", "Relevance (0 to 1)", read, shown)


def _fraction(text: str) -> float:
    number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not 0 <= number <= 1:
        raise ValueError
    return number


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("y", "yes", "n", "no"):
        raise ValueError("Type y or n.")
    return text.lower() in ("y", "yes")


def _odds(probabilities: Mapping[str, float]) -> str:
    ranked = sorted(probabilities.items(), key=lambda pair: -pair[1])[:5]
    return ", ".join(f"{choice.strip()} ({probability:.0%})" for choice, probability in ranked)


def _transcript(messages: Sequence[Message]) -> str:
    return "\n".join(f"{turn['role']}: {turn['content']}" for turn in as_plain_turns(messages))
