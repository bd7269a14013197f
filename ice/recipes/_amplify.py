"""Answer subquestions first, and their subquestions before them."""

import inspect
import re
from collections.abc import Awaitable, Callable

from fvalues import F

from ice._loading import load_recipe
from ice._text import without_list_mark
from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes._actions import attempt
from ice.recipes._answer import UNKNOWN, QuestionRecipe, checked, within
from ice.recipes._findings import Finding, answer_from_findings, same_question
from ice.trace import notice, trace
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
        prompt=prompt, stop=["\nQuestion:", f"\n{width + 1}."], max_tokens=40 * width
    )
    return listed(text)[:width]


def listed(text: str) -> list[str]:
    """Return a list's items, without the lead-in, notes and bold type that a chat model adds."""
    text = re.sub(r"(?<!\S)\*\*(\S.*?)\*\*(?!\w)", r"\1", text)
    text = re.sub(r"\A((?!2[.)] ).*\n)*?1[.)] ", "", text)
    text = re.split(r"\n\n(?!\s|\d+[.)] |[-*•] )", text)[0]
    lines = (line for line in text.splitlines() if not re.match(r"\s{2,}[-*•] ", line))
    return [without_list_mark(line.strip()) for line in lines if line.strip()]


def waits_for(subquestion: str) -> set[int]:
    """Return the numbers of the subquestions whose answers this one refers to."""
    return set(map(int, _REFERENCE.findall(subquestion)))


def asking(function: Callable[..., Awaitable[str]]) -> QuestionRecipe:
    """Give a recipe the question by that name, if it has it, and refuse one that needs more."""
    signature = inspect.signature(function)
    named = signature.parameters.get("question")
    by_name = named and named.kind is not named.POSITIONAL_ONLY
    try:
        signature.bind(question="") if by_name else signature.bind("")
    except TypeError as error:
        raise UsageError(
            f"`using` must take a question alone ({error}). Wrap it in a recipe that does.",
            fatal=True,
        ) from None
    return (lambda question: function(question=question)) if by_name else function


async def amplify(
    question: str, depth: int = 1, width: int = 3, using: str | QuestionRecipe = "dispatch"
) -> str:
    """Split a question `depth` times over, answer the last parts by `using`, and put them together."""
    question = checked(question)
    if within("width", width, 1, 16) ** within("depth", depth, 0, 8) > MOST_LEAVES:
        raise UsageError(f"That could be over {MOST_LEAVES} subquestions. Lower depth or width.")
    answerer = load_recipe(using) if isinstance(using, str) else trace(using)
    ask = asking(answerer)
    if depth == 0:
        return await ask(question) or UNKNOWN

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
        notice(f"Part: {part} → {answer}")
        return Finding(part, answer)

    while ready := [n for n in subquestions if n not in found and needs[n] <= found.keys()]:
        found.update(zip(ready, await map_async(ready, answer_part), strict=True))
    findings = [found[number] for number in subquestions if found[number].answer != UNKNOWN]
    answer = await answer_from_findings(question, findings)
    return (await ask(question) or UNKNOWN) if answer == UNKNOWN else answer


recipe.main(amplify)
