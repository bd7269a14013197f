"""Tool use on any model: `classify` picks a tool, and a schema shapes its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from ice.tools._context import Message
from ice.tools._signature import describe_fields, to_text
from ice.tools._tool import AnyTool
from ice.utils import shorten

if TYPE_CHECKING:
    from ice.agents import Agent

MAX_EXAMPLES = 4

_NEEDS_NO_TOOL = (
    "Good morning!",
    "Why do leaves change colour?",
    "thanks, that helps",
    "Who painted Guernica?",
)


@dataclass(frozen=True)
class Step:
    """A call that the model asked for, and the text that it got back."""

    id: str
    name: str
    arguments: Any
    result: str = ""


async def choose_tool(
    agent: "Agent",
    request: str,
    tools: Mapping[str, AnyTool],
    steps: Sequence[Step] = (),
    earlier: str = "",
) -> AnyTool | None:
    """Return the tool to call next, or None when it is time to answer."""
    answer = "answer"
    while answer in tools:
        answer += "_now"
    # A tool with no parameters has nothing more to give.
    spent = {step.name for step in steps if not tools[step.name].parameters}
    choices = [f" {name}" for name in tools if name not in spent]
    if not choices:
        return None
    prompt = _menu(tools, answer) + (f"Earlier: {shorten(earlier, 300)}\n" if earlier else "")
    prompt += f"Request: {_ends(request, 1200)}\n"
    for step in steps:
        prompt += f"Action: {step.name}\nResult: {shorten(step.result, 200)}\n"
    probabilities, _ = await agent.classify(
        prompt=prompt + "Action:", choices=[*choices, f" {answer}"]
    )
    return tools.get(probabilities.best.strip())


async def write_arguments(
    agent: "Agent", tool: AnyTool, request: str, before: Sequence[Message] = ()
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


def with_results(prompt: str, steps: Sequence[Step]) -> str:
    """Put the results before the prompt, for a model that has no messages for tools."""
    if not steps:
        return prompt
    lines = "\n".join(
        f"{step.name}({to_text(step.arguments) if step.arguments else ''}) gave: {step.result}"
        for step in steps
    )
    return f"Use these results in your reply.\n{lines}\n\n{prompt}"


def _menu(tools: Mapping[str, AnyTool], answer: str) -> str:
    """Describe the choices, then show each at work. A small model goes by the latter."""
    lines = [f"{name}: {shorten(tool.description, 300)}" for name, tool in tools.items()]
    lines.append(f"{answer}: Reply now, as no tool is needed or the results are enough.")
    shown = [
        [
            f"Request: {shorten(example, 300)}\nAction: {name}\nResult: ...\nAction: {answer}\n\n"
            for example in tool.examples[:MAX_EXAMPLES] or [tool.description or name]
        ]
        for name, tool in tools.items()
    ]
    count = max(2, *map(len, shown))
    shown.append([f"Request: {text}\nAction: {answer}\n\n" for text in _NEEDS_NO_TOOL[:count]])
    examples = "".join("".join(row) for row in zip_longest(*shown, fillvalue=""))
    return "Choose the next action for each request.\n" + "\n".join(lines) + f"\n\n{examples}"


def _ends(text: str, width: int) -> str:
    """Fit a request on a line. What is asked comes first or last, so the middle goes."""
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width // 2]} … {line[-width // 2 :]}"
