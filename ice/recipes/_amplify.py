"""Answer subquestions first, and their subquestions before them."""

import re

from fvalues import F

from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes._actions import attempt
from ice.recipes._answer import UNKNOWN, QuestionRecipe, checked, within
from ice.recipes._findings import Finding, answer_from_findings, same_question
from ice.recipes._loading import load_recipe
from ice.trace import trace
from ice.utils import map_async

EXAMPLES = """Break each question into simpler ones. Write #1 for the answer to the first, and so on.

Question: In which country was the author of Pippi Longstocking born?
1. Who wrote Pippi Longstocking?
2. In which country was #1 born?

Question: Which opened first, the Prado or the Rijksmuseum?
1. When did the Prado open?
2. When did the Rijksmuseum open?

Question: Is cycling to work a good idea?
1. What does cycling do for health?
2. How dangerous is cycling in traffic?
3. How much money does cycling save?

Question: What river runs through the city where Nokia has its headquarters?
1. In which city does Nokia have its headquarters?
2. What river runs through #1?"""

MOST_LEAVES = 256
_REFERENCE = re.compile(r"#(\d{1,2})\b")


async def split_question(question: str, width: int) -> list[str]:
    """Return up to `width` subquestions."""
    prompt = F(f"{EXAMPLES}\n\nQuestion: {question}\n1.")
    text = await recipe.agent().complete(
        prompt=prompt, stop=["\n\n", f"\n{width + 1}."], max_tokens=40 * width
    )
    lines = (re.sub(r"^(\d+[.)]|[-*])\s+", "", line.strip()) for line in text.splitlines())
    return [line for line in lines if line][:width]


def waits_for(subquestion: str) -> set[int]:
    """Return the numbers of the subquestions whose answers this one refers to."""
    return set(map(int, _REFERENCE.findall(subquestion)))


async def amplify(
    question: str, depth: int = 1, width: int = 3, using: str | QuestionRecipe = "dispatch"
) -> str:
    """Split a question `depth` times over, answer the last parts by `using`, and put them together."""
    question = checked(question)
    if within("width", width, 1, 16) ** within("depth", depth, 0, 8) > MOST_LEAVES:
        raise UsageError(f"That could be over {MOST_LEAVES} subquestions. Lower depth or width.")
    answerer = load_recipe(using) if isinstance(using, str) else trace(using)
    if depth == 0:
        return await answerer(question)

    subquestions = dict(enumerate(await split_question(question, width), 1))
    # "#1" in the first, or in the question itself, is only text.
    needs = {
        n: (waits_for(text) - waits_for(question)) & set(range(1, n))
        for n, text in subquestions.items()
    }
    found: dict[int, Finding] = {}

    async def answer_part(number: int) -> Finding:
        known = {f"#{need}": found[need].answer for need in needs[number]}
        part = _REFERENCE.sub(lambda match: known.get(match[0], match[0]), subquestions[number])
        if UNKNOWN in known.values():
            return Finding(part, UNKNOWN)
        deeper = 0 if same_question(part, question) else depth - 1
        answer = await attempt("A part", lambda q: amplify(q, deeper, width, answerer), part)
        return Finding(part, answer)

    while ready := [n for n in subquestions if n not in found and needs[n] <= found.keys()]:
        found.update(zip(ready, await map_async(ready, answer_part), strict=True))
    findings = [found[number] for number in subquestions if found[number].answer != UNKNOWN]
    return await answer_from_findings(question, findings) if findings else await answerer(question)


recipe.main(amplify)
