"""The judges' steps. They load on first use, as declaring a step imports pydantic."""

from typing import Any

from ice.evals._judges import Verdict
from ice.tools import generative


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
