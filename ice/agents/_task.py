"""One use of a declared step, as data, and each kind of model's answer to it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ice._models import NO_USAGE, Chat, Model, Usage
from ice._values import Plain
from ice.agents._machine import chat, outcome_of
from ice.agents._probabilities import coverage_warning, normalise
from ice.agents._rendering import Form, as_messages, as_text
from ice.agents._reply import Shape
from ice.errors import ModelError
from ice.trace import Outcome, charged

Example: TypeAlias = tuple[dict[str, Plain], Plain]
"""Inputs by name, and the result for them."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """What a step asks. It is keyed and stored like this, and rendered only for a model."""

    name: str
    instructions: str
    examples: Sequence[Example]
    extra_examples: Sequence[Example] = ()
    """Shown last, to a model that goes by examples rather than by instructions."""
    inputs: dict[str, Plain]
    returns: dict[str, Any] | None = None
    """The result's JSON schema, unless it is a choice."""
    choices: Sequence[str] = ()
    max_tokens: int
    temperature: float
    thinking: bool

    @property
    def request(self) -> dict[str, Plain]:
        """The arguments of its effect."""
        closed = ("choices",) if self.choices else ("returns", "max_tokens", "temperature")
        names = ("inputs", "instructions", "examples", *closed)
        optional = ("extra_examples",) if self.choices else ("extra_examples", "thinking")
        return {
            name: getattr(self, name)
            for name in (*names, *filter(lambda name: getattr(self, name), optional))
        }

    @property
    def form(self) -> Form:
        return Form(self.returns, self.choices)

    def messages(self, form: Form | None = None) -> list[dict[str, str]]:
        return as_messages(self.instructions, self.examples, self.inputs, form or self.form)

    def text(self, *, extra: bool) -> tuple[str, str]:
        """Return a text to continue, and the text that would start another example."""
        last = self.extra_examples if extra else ()
        examples = [*(each for each in self.examples if each not in last), *last]
        return as_text(self.instructions, examples, self.inputs, self.form)


async def classify(model: Model, seed: int, task: Task) -> Outcome:
    """A step with a closed result: the probability of each choice."""
    shown: dict[str, Plain]
    # Even a model that follows instructions weighs choices far better as examples to continue.
    if (extra := await _goes_by_examples(model, task)) or task.examples:
        shown = {"prompt": task.text(extra=extra)[0]}
        scores = await model.score(shown["prompt"], [f" {c}" for c in task.choices], seed=seed)
    else:
        shown = {"messages": task.messages()}
        scores = await model.choose(shown["messages"], task.choices, seed=seed)
    try:
        result = normalise(task.choices, scores)
    except ModelError as error:
        raise charged(error, outcome_of(None, scores.usage)) from None
    return outcome_of(result, scores.usage, fields=shown, warning=coverage_warning(scores.coverage))


async def write(model: Model, seed: int, task: Task) -> Outcome:
    """A step with an open result: the value that the model wrote."""
    if not task.form.is_text:
        return await _write_json(model, seed, task, NO_USAGE)
    fields: dict[str, Plain]
    if await _goes_by_examples(model, task):
        prompt, stop = task.text(extra=True)
        limits: dict[str, Any] = {"max_tokens": task.max_tokens, "temperature": task.temperature}
        reply = await model.complete(prompt, stop=[stop], seed=seed, **limits)
        fields, text = {"prompt": prompt}, reply.text.partition(stop)[0]
    else:
        fields = {"messages": task.messages()}
        reply = await model.chat(_chat(task, fields["messages"], seed))
        text = reply.text
    fields |= {name: fact for name in ("truncated", "thoughts") if (fact := getattr(reply, name))}
    cut = f"{task.name} was cut off at {task.max_tokens} tokens. Raise its max_tokens."
    try:
        value = task.form.read(text)
        if reply.truncated and (
            value is None or (isinstance(value, dict) and None in value.values())
        ):
            raise ValueError("it stopped before its answer, which is not to give none")
    except ValueError:
        if reply.truncated:
            raise charged(ModelError(cut), outcome_of(None, reply.usage)) from None
        return await _write_json(model, seed, task, reply.usage)
    return outcome_of(value, reply.usage, fields=fields, warning=cut if reply.truncated else None)


async def _write_json(model: Model, seed: int, task: Task, spent: Usage) -> Outcome:
    """Ask for JSON, to which a grammar or a second attempt can hold the model."""
    messages = task.messages(Form(task.returns, json=True))
    request = dataclasses.replace(_chat(task, messages, seed), schema=task.returns)
    got = await chat(model, request, Shape(task.returns))
    usage = spent + Usage(got.model or "", got.input_tokens or 0, got.output_tokens or 0, got.cost)
    return outcome_of(got.result["value"], usage, fields={"messages": messages, **got.fields})


async def _goes_by_examples(model: Model, task: Task) -> bool:
    return bool(task.examples or task.extra_examples) and not await model.follows_instructions()


def _chat(task: Task, messages: list[dict[str, str]], seed: int) -> Chat:
    return Chat(messages, task.max_tokens, task.temperature, seed, thinking=task.thinking)
