"""Answer subquestions first, and their subquestions before them."""

import re
from collections.abc import Sequence

from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes.answers import UNKNOWN, QuestionRecipe, asking, require_question, require_range
from ice.recipes.findings import Finding, concluded, find_out, same_question, sources_of
from ice.search import Hit
from ice.tools import generative
from ice.trace import trace
from ice.utils import map_async

MOST_LEAVES = 256
REFERENCE = re.compile(r"#(\d{1,2})\b")

# fmt: off
SPLITS = [
    ({"question": "In which country was the author of Pippi Longstocking born?"}, ["Who wrote Pippi Longstocking?", "In which country was #1 born?"]),
    ({"question": "How much higher is the Shard than Big Ben?"}, ["How high is the Shard?", "How high is Big Ben?", "What is #1 minus #2?"]),
    ({"question": "Is cycling to work a good idea?"}, ["What does cycling do for health?", "How dangerous is cycling in traffic?"]),
]
CONCLUSIONS = [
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


@generative(context=False, examples=SPLITS)
async def split(question: str) -> list[str]:
    """Break the question into a few simpler ones. Write #1 for the first one's answer, and so on."""


@generative(context=False, examples=CONCLUSIONS, max_tokens=1024)
async def conclude(passages: Sequence[Hit], findings: list[str], question: str) -> str | None:
    """Answer the question from the passages and findings alone, in the question's language.

    If a name, a number, a date, a short phrase, or yes or no answers it, give only that. If they
    do not lead to the answer, give none.
    """


def waits_for(subquestion: str) -> set[int]:
    """Return the numbers of the subquestions whose answers this one refers to."""
    return set(map(int, REFERENCE.findall(subquestion)))


async def amplify(
    question: str, depth: int = 1, width: int = 3, using: str | QuestionRecipe = "dispatch"
) -> str:
    """Split a question `depth` times over, answer the last parts by `using`, and put them together."""
    question = require_question(question)
    if require_range("width", width, 1, 16) ** require_range("depth", depth, 0, 8) > MOST_LEAVES:
        raise UsageError(f"That could be over {MOST_LEAVES} subquestions. Lower depth or width.")
    answerer = recipe.load(using) if isinstance(using, str) else trace(using)
    ask = asking(answerer)
    if depth == 0:
        return await ask(question) or UNKNOWN

    parts = dict(enumerate([part for part in await split(question) if part.strip()][:width], 1))
    # "#1" in the first, or in the question itself, is only text.
    needs = {n: (waits_for(parts[n]) - waits_for(question)) & set(range(1, n)) for n in parts}
    found: dict[int, Finding] = {}

    async def answer_part(number: int) -> Finding:
        known = {f"#{need}": str(found[need].answer) for need in needs[number]}
        part = REFERENCE.sub(lambda match: known.get(match[0], match[0]), parts[number])
        if UNKNOWN in known.values():
            return Finding(part, UNKNOWN)
        deeper = 0 if same_question(part, question) else depth - 1
        return await find_out(lambda text: amplify(text, deeper, width, answerer), part)

    while ready := [n for n in parts if n not in found and needs[n] <= found.keys()]:
        found.update(zip(ready, await map_async(ready, answer_part), strict=True))
    findings = [found[number] for number in parts]
    passages, answered = sources_of(findings), [str(f) for f in findings if f.answer != UNKNOWN]
    if answered and (answer := await conclude(passages, answered, question)):
        return concluded(question, answer, findings, passages)
    return await ask(question) or UNKNOWN


recipe.main(amplify)
