"""The recipes by which a model scores an answer."""

from typing import Any, Literal, TypeAlias

from ice.agents import Probabilities
from ice.evals._expected import accepted, expected_in
from ice.trace import trace

Verdict: TypeAlias = Probabilities[Literal["yes", "no"]]


@trace
async def judge(question: str, answer: str, expected: Any = None, rubric: str = "") -> Verdict:
    """Say whether an answer is right. Evaluate this recipe to check it against your verdicts."""
    from ice.evals._judge_steps import agrees, meets

    references = [] if expected is None else accepted(expected_in(expected))
    if rubric:
        return await meets(rubric, question, references, answer)
    return await agrees(question, references, answer)


@trace
async def supported(question: str, answer: str, sources: list[Any]) -> Verdict:
    """Say whether an answer follows from its sources, each a text or a stored `Hit`."""
    from ice.evals._judge_steps import supports

    passages = [
        f"{each.get('title', '')}: {each.get('text', '')}" if isinstance(each, dict) else str(each)
        for each in sources
    ]
    return await supports(passages, question, answer)
