"""Tool use on any model: `classify` picks a tool, and a schema shapes its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Protocol

from ice._text import shorten
from ice.agents import Agent
from ice.tools._scope import Message
from ice.tools._signature import Schema, describe_fields, to_text

MAX_EXAMPLES = 4
MAX_TEXT = 4000
"""Characters of a request or a description that count towards choosing a tool."""

_NEEDS_NO_TOOL = (
    "Good morning! How are you?",
    "Why do leaves change colour?",
    "thanks, that helps",
    "Who painted Guernica?",
)


class Described(Protocol):
    """What a model is told of a tool."""

    name: str
    description: str
    examples: tuple[str, ...]
    parameters: Schema | None


@dataclass(frozen=True)
class ToolUse:
    """A call that the model asked for, and the text that it got back."""

    name: str
    arguments: Any
    result: str


async def choose_tool(
    agent: Agent,
    request: str,
    tools: Mapping[str, Described],
    steps: Sequence[ToolUse] = (),
    earlier: str = "",
) -> str | None:
    """Name the tool to call next, or None when it is time to answer."""
    # At first the word is not "answer", which a small model picks for any question.
    done = "answer" if steps else "chat"
    while done in tools:
        done += "_now"
    # A tool with no parameters has nothing more to give.
    spent = {step.name for step in steps if not tools[step.name].parameters}
    choices = [f" {name}" for name in tools if name not in spent]
    if not choices:
        return None
    prompt = (_later_menu if steps else _first_menu)(tools, done)
    prompt += f"Earlier request: {shorten(earlier, 300)}\n\n" if earlier else ""
    prompt += f"Request: {_ends(request)}\n"
    for step in steps:  # This shows only what has been done. Arguments and answers read it all.
        prompt += f"Action: {step.name}\nResult: {shorten(step.result, 200)}\n"
    probabilities, _ = await agent.classify(
        prompt=prompt + "Action:", choices=[*choices, f" {done}"]
    )
    return best if (best := probabilities.best.strip()) in tools else None


async def write_arguments(
    agent: Agent, tool: Described, request: str, before: Sequence[Message] = ()
) -> Any:
    """Return the arguments with which `tool` would serve the request."""
    if not tool.parameters:
        return {}
    notes = describe_fields(tool.parameters)
    fields = "\n".join(
        f"- {name}: {notes[name]}" if name in notes else f"- {name}"
        for name in tool.parameters.get("properties", ())
    )
    content = (
        f"The function {tool.name}: {tool.description}\nIts arguments:\n{fields}\n\n"
        f"Request: {request}\n\nWrite the arguments for this request as JSON."
    )
    messages = [*before, {"role": "user", "content": content}]
    return (await agent.chat(messages=messages, returns=tool.parameters)).value


def with_results(prompt: str, steps: Sequence[ToolUse]) -> str:
    """Put the results with the prompt, for a model that has no messages for tools."""
    if not steps:
        return prompt
    lines = "\n".join(
        f"{step.name}({to_text(step.arguments) if step.arguments else ''}): {step.result}"
        for step in steps
    )
    return f"Information:\n{lines}\n\nBased on this information: {prompt}"


def _first_menu(tools: Mapping[str, Described], done: str) -> str:
    """Show each choice about equally often: a small model leans to the one that it sees most."""
    shown = {name: _examples(tool) for name, tool in tools.items()}
    shown[done] = _NEEDS_NO_TOOL[: max(map(len, shown.values()))]
    blocks = [[f"Request: {text}\nAction: {name}\n\n" for text in shown[name]] for name in shown]
    examples = "".join("".join(row) for row in zip_longest(*blocks, fillvalue=""))
    return _menu(tools, f"{done}: Small talk or general knowledge, which needs no tool.") + examples


def _later_menu(tools: Mapping[str, Described], done: str) -> str:
    """Lean towards stopping, since a call too many can do harm."""
    examples = "".join(
        f"Request: {_examples(tool)[0]}\nAction: {name}\nResult: ...\nAction: {done}\n\n"
        for name, tool in tools.items()
    )
    return _menu(tools, f"{done}: Reply, unless part of the request still needs a tool.") + examples


def _menu(tools: Mapping[str, Described], last: str) -> str:
    lines = [f"{name}: {_ends(tool.description)}" for name, tool in tools.items()]
    return "\n".join(["Choose the next action for each request.", *lines, last, "", ""])


def _examples(tool: Described) -> Sequence[str]:
    texts = tool.examples[:MAX_EXAMPLES] or [tool.description or tool.name]
    return [shorten(text, 300) for text in texts]


def _ends(text: str) -> str:
    """Fit a text on a line. What matters comes first or last, so the middle goes."""
    line, half = " ".join(text.split()), MAX_TEXT // 2
    return line if len(line) <= MAX_TEXT else f"{line[:half]} … {line[-half:]}"
