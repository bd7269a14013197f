"""The scorers that ask a model. Each verdict is a run of its own, which can be opened."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Literal, TypeAlias

from ice import settings
from ice._models import load_model
from ice._values import Plain
from ice.agents import Probabilities
from ice.errors import IceError
from ice.evals._expected import accepted, expected_in
from ice.recipe import recipe
from ice.tools import generative
from ice.trace import trace

Verdict: TypeAlias = Probabilities[Literal["yes", "no"]]


def _graded(question: str, reference: str, reply: str, verdict: str) -> tuple[dict[str, Any], str]:
    return {"question": question, "references": [reference], "reply": reply}, verdict


def _cited(passage: str, question: str, reply: str, verdict: str) -> tuple[dict[str, Any], str]:
    return {"passages": [passage], "question": question, "reply": reply}, verdict


@generative(
    context=False,
    examples=[
        _graded("Who wrote Emma?", "Jane Austen", "It was Austen.", "yes"),
        _graded("What is the capital of Peru?", "Lima", "Quito", "no"),
        _graded("How many legs has a spider?", "8", "six or eight", "no"),
        _graded("How long is a fortnight?", "14 days", "two weeks", "yes"),
    ],
)
async def agrees(question: str, references: list[str], reply: str) -> Verdict:  # type: ignore[empty-body]
    """Each reference is a correct answer to the question. Does the reply give the same answer as
    one of them, in any words? A reply that contradicts them, hedges or gives no answer does not."""


@generative(context=False)
async def meets(rubric: str, question: str, references: list[str], reply: str) -> Verdict:  # type: ignore[empty-body]
    """Does the reply to the question meet the rubric? Any references are correct answers."""


@generative(
    context=False,
    examples=[
        _cited("The mill was built in 1902, and shut in 1961.", "When did it shut?", "1961", "yes"),
        _cited("The mill was built in 1902, and shut in 1961.", "When did it shut?", "1902", "no"),
        _cited("Lima lies on the coast.", "What is the capital of Peru?", "Lima", "no"),
        _cited("Refunds take a week.", "Is a refund instant?", "No, it takes seven days.", "yes"),
    ],
)
async def supports(passages: list[str], question: str, reply: str) -> Verdict:  # type: ignore[empty-body]
    """Do the passages show that the reply to the question is right? Go by the passages alone,
    and not by what you know."""


@trace
async def judge(question: str, answer: str, expected: Any = None, rubric: str = "") -> Verdict:
    """Say whether an answer is right. Evaluate this recipe to check it against your verdicts."""
    references = [] if expected is None else accepted(expected_in(expected))
    if rubric:
        return await meets(rubric, question, references, answer)
    return await agrees(question, references, answer)


@trace
async def supported(question: str, answer: str, sources: list[Any]) -> Verdict:
    """Say whether an answer follows from its sources, each a text or a stored `Hit`."""
    passages = [
        f"{each.get('title', '')}: {each.get('text', '')}" if isinstance(each, dict) else str(each)
        for each in sources
    ]
    return await supports(passages, question, answer)


JUDGES: dict[str, Callable[..., Awaitable[Verdict]]] = {"judge": judge, "supported": supported}

_SHOP = ["The shop opens at nine, and closes at five. It is shut on Sundays."]
_KNOWN: dict[str, list[tuple[str, str, Plain, str]]] = {
    "judge": [
        ("Which gas do plants take in?", "They absorb CO2.", "carbon dioxide", "yes"),
        ("Which gas do plants take in?", "They absorb helium.", "carbon dioxide", "no"),
        ("How many months has a year?", "There are twelve of them.", "12", "yes"),
        ("How many months has a year?", "There are 14 months in a year.", "12", "no"),
        ("Is the shop open on Sundays?", "No, it is shut then.", "It is closed on Sundays.", "yes"),
        (
            "Is the shop open on Sundays?",
            "It is open on Sundays.",
            "It is closed on Sundays.",
            "no",
        ),
    ],
    "supported": [
        ("When does the shop open?", "At nine.", _SHOP, "yes"),
        ("When does the shop open?", "At seven.", _SHOP, "no"),
        ("On which day is the shop shut?", "Sunday", _SHOP, "yes"),
        ("On which day is the shop shut?", "Monday", _SHOP, "no"),
        ("When does the shop close?", "It closes at five.", _SHOP, "yes"),
        ("Who owns the shop?", "Ann Lee owns it.", _SHOP, "no"),
    ],
}


async def check(kind: str, model: str) -> None:
    """Refuse a model that gets more than one easy case wrong. People and the fake are not tried."""
    with _asking(model) as now, settings.override(trace=False):
        if now.mode != "machine" or model == "fake":
            return
        load_model(model)
        cases = _KNOWN[kind]
        wrong = [(await JUDGES[kind](*case[:3])).best != case[3] for case in cases].count(True)
    if wrong > 1:
        raise IceError(
            f"{model} cannot judge: it got {wrong} of {len(cases)} easy cases wrong. Name a"
            f" stronger model, as in --scorer {kind}:MODEL."
        )


async def ask(kind: str, model: str, **inputs: Any) -> tuple[float, str]:
    """Return a verdict as 1 or 0, and its run."""
    with _asking(model):
        run = await recipe.run(JUDGES[kind], **inputs)
    return float(run.result.best == "yes"), run.id


@contextlib.contextmanager
def _asking(model: str) -> Iterator[settings.Settings]:
    # Whatever the recipe runs with, a judge of one name stays the same judge.
    who = {"mode": "human"} if model == "human" else {"model": model}
    with settings.override(**who, tuning="none", thinking=False) as now:
        yield now
