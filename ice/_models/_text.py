"""Text on its way to and from a chat model: instructions in, thinking and echoes out."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ice._models._protocol import Message

THINK, THOUGHT = "<think>", "</think>"
_LONGEST_ECHO = 2000
_LABEL = re.compile(r'(\w[\w ]{0,40}):\s*"?')
_QUOTED = re.compile(r'(?:[^"“\n]*[\s:*])?(?:"(?=[^\s"][^"]*")|“(?=[^”]*”\W*$))')
_FENCED = re.compile(r"```\w*\n(.*?)\s*```", re.DOTALL)


class AnswerStream:
    """Gathers a reply's chunks, and passes on those that are not thinking."""

    def __init__(self, on_text: Callable[[str], object] | None) -> None:
        self._on_text = on_text
        self.raw = ""
        self.sent = 0

    def add(self, chunk: str) -> None:
        self.raw += chunk
        if self._on_text and not THINK.startswith(self.raw.lstrip()):
            self._send(without_thinking(self.raw).strip())

    def finish(self) -> str:
        text = without_thinking(self.raw).strip()
        self._send(text)
        return text

    def _send(self, text: str) -> None:
        if self._on_text and len(text) > self.sent:
            chunk, self.sent = text[self.sent :], len(text)
            self._on_text(well_formed(chunk))


def without_thinking(text: str) -> str:
    """Return what follows the thinking. Some templates put the opening tag in the prompt."""
    thinking, closed, answer = text.partition(THOUGHT)
    opened = text.lstrip().startswith(THINK)
    if closed and (opened or THINK not in thinking):
        return answer.lstrip()
    return "" if opened else text


def thoughts_of(text: str) -> str:
    """Return the thinking that `without_thinking` drops."""
    thinking = text.removesuffix(without_thinking(text)).strip()
    return thinking.removeprefix(THINK).removesuffix(THOUGHT).strip()


def well_formed(text: str) -> str:
    """Join the halves of characters that JSON escapes have split, and replace any left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_continuation(prompt: str, text: str, stop: Sequence[str]) -> str:
    """Undo a chat model's dressing of its answer, where `stop` would cut the answer away."""
    text = without_echo(prompt, text).lstrip()
    if prompt.endswith('"') and '"' in stop and (opening := _QUOTED.match(text)):
        rest = text[opening.end() :]  # As in: The answer is "Paris".
        return rest.replace("”", '"', 1) if opening[0].endswith("“") else rest
    if "\n" in stop and "```" not in prompt and (fenced := _FENCED.match(text)):
        return fenced[1]
    return text


def without_echo(prompt: str, text: str) -> str:
    """Drop the end of the prompt, such as `Answer: "`, where a chat model has written it again."""
    reply, whole = text.lstrip(), prompt.strip()
    line = whole[-_LONGEST_ECHO:].rpartition("\n")[2]
    endings = (line[start.start() :] for start in re.finditer(r"(?<![^\s(=:])\S", line))
    for ending in (whole, *endings):
        if not reply.startswith(ending):
            continue
        rest = reply[len(ending) :]
        # A word or a sign that happens to recur is no echo: "-" before "-5", "1." before "1.5".
        lead_in = not ending[-1].isalnum() and (ending[-1] in "\"'“:#" or rest[:1].isspace())
        if lead_in or len(ending.split()) >= 3:
            return rest
    if label := _LABEL.fullmatch(line):  # It may come back in bold, or without its quote.
        again = re.match(rf"(\**){re.escape(label[1])}(:\1|\1:)\s", reply, re.IGNORECASE)
        return reply[again.end() :] if again else text
    return text


def as_plain_turns(messages: Sequence[Message]) -> list[dict[str, str]]:
    """Rewrite a conversation so that any chat template takes it: tool calls become text too."""
    turns = []
    for message in messages:
        role, text = message["role"], text_of(message)
        for call in message.get("tool_calls") or ():
            text += f"\nCalled {call['function']['name']} with {call['function']['arguments']}"
        if role in ("tool", "function"):
            role, text = "user", f"Result: {text}"
        turns.append({"role": role, "content": text.strip()})
    return list(map(dict, as_alternating_turns(turns)))


def as_alternating_turns(messages: Sequence[Message]) -> list[Message]:
    """Arrange a conversation as strict chat templates demand, keeping tool calls and images.

    Only the first turn is a system turn. The user speaks first and last, and speakers alternate.
    """
    turns: list[Message] = []
    for message in messages:
        role, last = message["role"], turns[-1] if turns else {"role": "system"}
        if role in ("system", "developer"):
            role = "system" if last["role"] == "system" else "user"
        elif role == "assistant" and last["role"] == "system":
            turns.append({"role": "user", "content": "Begin."})
        if role == last["role"] and _is_text(last) and _is_text(message):
            turns[-1] = {"role": role, "content": f"{last['content']}\n\n{message['content']}"}
        else:
            turns.append({**message, "role": role})
    if turns[-1]["role"] == "system":
        turns[-1] = {**turns[-1], "role": "user"}
    elif turns[-1]["role"] == "assistant":  # Or it would be taken as the start of the reply.
        turns.append({"role": "user", "content": "Go on."})
    return turns


def _is_text(message: Message) -> bool:
    return message.keys() == {"role", "content"} and isinstance(message["content"], str)


def text_of(message: Message) -> str:
    """Return a message's text, whether its content is a string or a list of parts."""
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def arguments_sent(call: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of a message's tool call, for a server that takes only an object."""
    arguments = call["function"].get("arguments")
    with contextlib.suppress(ValueError, TypeError):
        arguments = json.loads(arguments)
    return arguments if isinstance(arguments, dict) else {}
