"""The recipes by which a model scores an answer."""

from typing import Any, Literal, TypeAlias

from ice.agents import Probabilities
from ice.evals._expected import accepted, expected_in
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
