"""A model's answer to each of an agent's methods, as the plain data that is stored."""

import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from ice._models import NO_USAGE, Chat, Embedder, Model, Scores, Usage
from ice._text import shorten
from ice._values import Plain
from ice.agents._probabilities import coverage_warning, normalise
from ice.agents._reply import Shape, bounded
from ice.errors import ModelError
from ice.trace import Outcome, charged

TYPED_ATTEMPTS = 3

_SHORTENED = "A value did not fit, so a shorter one was asked for. For all of it, raise max_tokens."


async def complete(model: Model, seed: int, *, prompt: str, **options: Any) -> Outcome:
    reply = await model.complete(prompt, seed=seed, **options)
    ends = [reply.text.index(text) for text in options["stop"] if text in reply.text]
    fields = {"truncated": True} if reply.truncated and not ends else {}
    return outcome_of(reply.text[: min(ends, default=None)].strip(), reply.usage, fields=fields)


async def classify(
    model: Model, seed: int, *, prompt: str, choices: Sequence[str], orders: int = 1
) -> Outcome:
    if orders == 1:
        scores = await model.score(prompt, choices, seed=seed)
    else:
        scores = await _over_orders(model, seed, prompt, choices, orders)
    try:
        result = normalise(choices, scores)
    except ModelError as error:
        raise charged(error, outcome_of(None, scores.usage)) from None
    return outcome_of(result, scores.usage, warning=coverage_warning(scores.coverage))


async def _over_orders(
    model: Model, seed: int, prompt: str, choices: Sequence[str], orders: int
) -> Scores:
    """List the choices under letters, in several rotations, so that a taste for "A" cancels."""
    count, rounds = len(choices), []
    labels = ascii_uppercase[:count]
    weights: list[float | None] = [None] * count
    for turn in range(orders):
        order = [(place + turn * count // orders) % count for place in range(count)]
        menu = "".join(f"{a}. {choices[i].strip()}\n" for a, i in zip(labels, order, strict=True))
        asked = f"{prompt.rstrip()}\n\nThe options are:\n{menu}\nThe letter of the right option is"
        scores = await model.score(asked, [f" {label}" for label in labels], seed=seed + turn)
        rounds.append(scores)
        total = sum(weight or 0.0 for weight in scores.weights)
        for index, weight in zip(order, scores.weights, strict=True):
            if weight is not None and total:
                weights[index] = (weights[index] or 0.0) + weight / total
    covered = [scores.coverage for scores in rounds if scores.coverage is not None]
    methods = [scores.method for scores in rounds]
    return Scores(
        weights,
        "sampled" if "sampled" in methods else methods[0],
        sum(covered) / len(covered) if covered else None,
        sum((scores.usage for scores in rounds), NO_USAGE),
    )


async def relevance(model: Model, seed: int, *, context: str, question: str) -> Outcome:
    prompt = (
        f"Passage: {context}\n\nQuestion: {question}\n\n"
        "Does the passage help to answer the question? Say Yes or No.\nAnswer:"
    )
    outcome = await classify(model, seed, prompt=prompt, choices=(" Yes", " No"))
    usage = Usage(
        outcome.model or "", outcome.input_tokens or 0, outcome.output_tokens or 0, outcome.cost
    )
    fields = {name: outcome.result[name] for name in ("method", "coverage", "unseen")}
    chance = outcome.result["probabilities"][" Yes"]
    return outcome_of(chance, usage, fields=fields, warning=outcome.warning)


async def predict(model: Model, seed: int, *, context: str) -> Outcome:
    prediction = await model.predict(context, seed=seed)
    totals: Counter[str] = Counter()
    for token, probability in prediction.tokens:  # Different tokens can read the same.
        totals[token] += probability  # type: ignore[assignment]
    fields = {"method": prediction.method}
    return outcome_of(dict(totals.most_common()), prediction.usage, fields=fields)


async def embed(model: Embedder, texts: Sequence[str]) -> Outcome:
    found = await model.embed(texts)
    lengths = [math.hypot(*vector) for vector in found.vectors]
    if len(lengths) != len(texts) or not all(0 < length < math.inf for length in lengths):
        raise ModelError(f"{found.usage.model} did not embed every text. Check --embedding-model.")
    # Digits past these are noise, and would double what is stored.
    vectors = [
        [round(number / length, 8) for number in vector]
        for vector, length in zip(found.vectors, lengths, strict=True)
    ]
    return outcome_of(vectors, found.usage)


async def chat(model: Model, request: Chat, shape: Shape | None) -> Outcome:
    usage, rejected, attempt = NO_USAGE, [], request
    for number in range(1, TYPED_ATTEMPTS + 1):
        reply = await model.chat(attempt)
        usage += reply.usage
        try:
            value = shape.read(reply.text) if shape and not reply.tool_calls else None
            if reply.truncated and type(value) is int:
                raise ValueError("a whole number that is cut off is another number")
        except ValueError as error:
            cut = f"it was cut off at max_tokens={request.max_tokens}"
            rejected.append({"text": reply.text, "problem": cut if reply.truncated else str(error)})
            attempt = _again(request, reply.text, None if reply.truncated else str(error), number)
            continue
        calls = [
            {name: part for name, part in vars(call).items() if part or name != "state"}
            for call in reply.tool_calls
        ]
        fields = {"truncated": reply.truncated, "rejected": rejected, "thoughts": reply.thoughts}
        return outcome_of(
            {"text": reply.text, "value": value, "tool_calls": calls, "truncated": reply.truncated},
            usage,
            fields={name: fact for name, fact in fields.items() if fact},
            warning=None if attempt.schema == request.schema else _SHORTENED,
        )
    failure = ModelError(
        f"{usage.model} gave no valid value in {TYPED_ATTEMPTS} attempts. The last was"
        f" {shorten(reply.text, 200)!r}, but {shorten(rejected[-1]['problem'], 300)}. Simplify the"
        " type, raise max_tokens, or use a stronger model."
    )
    raise charged(failure, outcome_of(None, usage))


def _again(request: Chat, text: str, problem: str | None, failures: int) -> Chat:
    """Ask again after an invalid reply or, with no `problem`, one that was too long."""
    seed = request.seed + failures
    if problem is None:
        characters = min(request.max_tokens // (2 * failures**2), 400)
        schema = bounded(request.schema, characters, 6 // failures)
        return dataclasses.replace(request, schema=schema, seed=seed)
    correction = [
        {"role": "assistant", "content": text or "(nothing)"},
        {"role": "user", "content": f"That is not valid: {problem}. Reply with corrected JSON."},
    ]
    return dataclasses.replace(request, messages=[*request.messages, *correction], seed=seed)


def outcome_of(result: Plain, usage: Usage, **details: Any) -> Outcome:
    return Outcome(result, **vars(usage), **details)
