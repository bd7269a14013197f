"""Answer the parts of a larger question, and put the answers together."""

from collections.abc import Sequence
from dataclasses import dataclass

from ice.errors import is_fatal
from ice.recipes.answers import UNKNOWN, Answer, NotInDocuments, QuestionRecipe, unknown
from ice.recipes.citations import as_typed, cited
from ice.search import Hit
from ice.tools import generative
from ice.trace import notice


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str

    def __str__(self) -> str:
        return f"{self.question} → {self.answer}"


# fmt: off
EXAMPLES = [
    (
        {
            "passages": ["Tay Bridge: It was designed by Thomas Bouch.", "Thomas Bouch: A railway engineer, he was born in Thursby in 1822."],
            "findings": ["Who designed the Tay Bridge? → Thomas Bouch"],
            "question": "The designer of the Tay Bridge was born in which village?",
        },
        "Thursby",
    ),
    (
        {"passages": [], "findings": ["When did the Prado open? → 1819", "When did the Louvre open? → 1793"], "question": "Which opened first, the Prado or the Louvre?"},
        "the Louvre",
    ),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, max_tokens=1024)
async def conclude(passages: Sequence[Hit], findings: list[str], question: str) -> str | None:
    """Answer the question from the passages and findings alone, in the question's language.

    If a name, a number, a date, a short phrase, or yes or no answers it, give only that. If they
    do not lead to the answer, give none.
    """


async def find_out(ask: QuestionRecipe, question: str) -> Finding:
    """Answer one part of a larger question, which can go on even if this part fails."""
    try:
        finding = Finding(question, await ask(question) or UNKNOWN)
    except Exception as error:
        if is_fatal(error):
            raise
        finding = Finding(question, unknown(f"A part failed: {error or type(error).__name__}"))
    notice(f"Part: {finding}")
    return finding


def same_question(first: str, second: str) -> bool:
    return as_typed(first).strip("?？. ") == as_typed(second).strip("?？. ")


async def answer_from_findings(
    question: str, findings: Sequence[Finding], more: Sequence[Hit] = ()
) -> str:
    """Answer from the findings, the passages behind them, and any `more` passages."""
    found = [finding for finding in findings if finding.answer != UNKNOWN]
    if len(found) == 1 and same_question(found[0].question, question):
        return found[0].answer
    used = list(dict.fromkeys(hit for each in found for hit in Answer(each.answer).sources))
    passages = list(dict.fromkeys([*used, *more]))
    if (found or more) and (answer := await conclude(passages, [*map(str, found)], question)):
        return Answer(
            answer, sources=dict.fromkeys([*used, *cited(question, answer, passages).sources])
        )
    lacking = any(isinstance(finding.answer, NotInDocuments) for finding in findings)
    return (NotInDocuments if lacking else Answer)(unknown("The findings do not give the answer."))
