"""Answer the parts of a larger question, and put the answers together."""

from collections.abc import Sequence
from dataclasses import dataclass

from ice.errors import is_fatal
from ice.recipes.answers import UNKNOWN, Answer, NotInDocuments, QuestionRecipe, unknown
from ice.recipes.citations import as_typed, cited
from ice.search import Hit
from ice.trace import notice


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str

    def __str__(self) -> str:
        return f"{self.question} → {self.answer}"


async def find_out(ask: QuestionRecipe, question: str) -> Finding:
    """Answer one part of a larger question, which can go on even if this part fails."""
    try:
        finding = Finding(question, await ask(question) or UNKNOWN)
    except Exception as error:
        if is_fatal(error):
            raise
        cause = str(error) or type(error).__name__
        finding = Finding(question, unknown(f"A part failed: {cause}"))
    notice(f"Part: {finding}")
    return finding


def same_question(first: str, second: str) -> bool:
    return as_typed(first).strip("?？. ") == as_typed(second).strip("?？. ")


def sources_of(findings: Sequence[Finding]) -> list[Hit]:
    return list(dict.fromkeys(hit for each in findings for hit in Answer(each.answer).sources))


def concluded(
    question: str, answer: str | None, findings: Sequence[Finding], passages: Sequence[Hit]
) -> str:
    """Return a conclusion with its sources. Without one, a finding for the whole question serves."""
    read = Answer(answer or "").sources or cited(question, answer or "", passages).sources
    sources = [*sources_of(findings), *read]
    lacking = any(isinstance(finding.answer, NotInDocuments) for finding in findings)
    # Once the user's documents have lacked a fact, an answer with no source could be made up.
    if answer and (sources or not lacking):
        if not sources:
            notice("The answer has no source.")
        return Answer(answer, sources=dict.fromkeys(sources))
    for finding in findings:
        if finding.answer != UNKNOWN and same_question(finding.question, question):
            return finding.answer
    return (NotInDocuments if lacking else Answer)(unknown("The findings do not give the answer."))
