"""Write a step out for a model, as chat turns or as text to continue, and read the reply.

What varies comes last, so that a model that caches a prefix reads the rest once. After a change
here, raise `PROMPTS_VERSION`.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ice._values import Plain, as_text as plain_text

NO_ANSWER = "NO_ANSWER"
"""How a model writes None, where the result is text. `None` itself could be an answer."""
_DECLINED = re.compile(r"\W*(no[\W_]*answer|i don['’]t know)\W*", re.IGNORECASE)

Examples = Sequence[tuple[Mapping[str, Plain], Plain]]


class Form:
    """How a result is written: as a choice, as text, as labelled texts, or else as JSON.

    Models reason and write code better in plain lines than inside JSON's strings.
    """

    def __init__(
        self, schema: Mapping[str, Any] | None, choices: Sequence[str] = (), *, json: bool = False
    ) -> None:
        self._schema, self.choices = schema or {}, choices
        parts = self._schema.get("properties", {})
        self._parts: Mapping[str, Any] = parts if all(map(_is_text, parts.values())) else {}
        self.is_text = not json and (bool(choices or self._parts) or _is_text(self._schema))

    @property
    def label(self) -> str:
        """What the result follows, in a text to continue."""
        return _label(next(iter(self._parts), "choice" if self.choices else "answer"))

    @property
    def instruction(self) -> str:
        if self.choices:
            return f"Reply with exactly one of: {', '.join(self.choices)}"
        if not self.is_text:
            return ""
        if not self._parts:
            return f"To give none, reply {NO_ANSWER}." if _may_be_none(self._schema) else ""
        lines = (
            f"{_label(name)} {part.get('description', '...')}"
            + f" (or {NO_ANSWER})" * _may_be_none(part)
            for name, part in self._parts.items()
        )
        return "\n".join(["Reply in this form:", *lines])

    def show(self, value: Plain) -> str:
        if not self.is_text:
            return json.dumps(value, ensure_ascii=False)
        if self._parts:
            return "\n".join(f"{_label(name)} {_text(value.get(name))}" for name in self._parts)
        return _text(value)

    def read(self, reply: str) -> Plain:
        """Undo `show` on a model's text, or raise `ValueError`."""
        if not self._parts:
            return _value(reply, self._schema)
        found = {}
        # From the end, since reasoning may try out an answer before it gives the last one.
        for position, name in reversed(list(enumerate(self._parts))):
            label = rf"[#* ]*{re.escape(_label(name)[:-1])}(?:\*\*)?:(?:\*\*)?"
            # Only a label that starts no line may follow a sentence: an answer may be a quiz.
            marks = _find(f"^{label}", reply) or _find(f"(?<=[.!?。] ){label}", reply)
            if position and not marks:
                raise ValueError(f"it has no {_label(name)}")
            if position:
                reply, text = reply[: marks[-1].start()], reply[marks[-1].end() :]
            else:
                text = re.sub(rf"\A\s*{label}", "", reply, flags=re.IGNORECASE)
            found[name] = _value(text, self._parts[name])
        return {name: found[name] for name in self._parts}


def as_messages(
    instructions: str, examples: Examples, inputs: Mapping[str, Plain], form: Form
) -> list[dict[str, str]]:
    """Return chat turns, with a pair for each example."""
    turns = []
    for given, result in examples:
        turns += [("user", _inputs(given) or "Go on."), ("assistant", form.show(result))]
    system = "\n\n".join(filter(None, [instructions, form.instruction]))
    turns = [("system", system), *turns, ("user", _inputs(inputs) or "Go on.")]
    return [{"role": role, "content": text} for role, text in turns if text]


def as_text(
    instructions: str, examples: Examples, inputs: Mapping[str, Plain], form: Form
) -> tuple[str, str]:
    """Return a text that ends where the result starts, and what would start another example."""
    shown = (_example(given, result, form) for given, result in examples)
    if not all(choice in instructions for choice in form.choices):
        instructions += f"\nThe choices are: {', '.join(form.choices)}"
    text = "\n\n".join([instructions, *shown, f"{_inputs(inputs)}\n{form.label}"]).lstrip()
    return text, f"\n{_label(next(iter(inputs)))}" if inputs else f"\n\n{form.label}"


def _find(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE))


def _example(given: Mapping[str, Plain], result: Plain, form: Form) -> str:
    shown = form.show(result).removeprefix(f"{form.label} ")
    return f"{_inputs(given)}\n{form.label} {shown}"


def _inputs(inputs: Mapping[str, Plain]) -> str:
    return "\n".join(_label(name) + _input(value) for name, value in inputs.items())


def _input(value: Plain) -> str:
    if value is None or value == []:
        return " none"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "".join(f"\n- {item}" for item in value)
    return f" {plain_text(value)}"


def _label(name: str) -> str:
    return f"{name.replace('_', ' ').strip().capitalize()}:"


def _text(value: Plain) -> str:
    return NO_ANSWER if value is None else plain_text(value)


def _value(text: str, schema: Mapping[str, Any]) -> str | None:
    text = text.strip()
    declined = not text or NO_ANSWER in text or _DECLINED.fullmatch(text)
    return None if declined and _may_be_none(schema) else text


def _is_text(schema: Mapping[str, Any]) -> bool:
    """Say whether any text will do, so that no check is lost by asking for plain text."""
    options = schema.get("anyOf", [schema])
    kinds = {option.get("type") for option in options}
    free = {"type", "title", "description", "default"}
    return kinds - {"null"} == {"string"} and all(option.keys() <= free for option in options)


def _may_be_none(schema: Mapping[str, Any]) -> bool:
    return {"type": "null"} in schema.get("anyOf", ())
