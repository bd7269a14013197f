"""Settle a yes-or-no puzzle: the model puts each sentence into logic, and a truth table decides."""

import re

from fvalues import F

from ice.errors import ProgramError
from ice.recipe import recipe
from ice.sandbox import run_program
from ice.utils import map_async, split_sentences

EXAMPLES = """Put each sentence into logic.

Sentence: If it rains, the match is off.
Logic: implies(rain == True, match == False)

Sentence: The guard is honest.
Logic: guard == True

Sentence: Either the lamp is on or the door is not open.
Logic: lamp == True or door == False

Sentence: According to the cook, the guard is a liar.
Logic: cook == (guard == False)

Sentence: The pump is not working.
Logic: pump == False

Sentence: Is the lamp on?
Logic: lamp == True

Sentence: Bea swears that the cook is truthful.
Logic: Bea == (cook == True)

Sentence: The fan, the pump and the lamp are all on.
Logic: fan == True and pump == True and lamp == True

Sentence: Kim is dishonest.
Logic: Kim == False

Sentence: If the door is not open, the bell rings.
Logic: implies(door == False, bell == True)

Sentence: Can Olu be believed?
Logic: Olu == True

Sentence: Olu claims that Raj is wrong.
Logic: Olu == (Raj == False)"""

TRUTH_TABLE = """from itertools import product
def implies(condition, result): return result or not condition
outcomes = set()
for {names}, in product([True, False], repeat={count}):
    if all([{premises}]):
        outcomes.add("yes" if {query} else "no")
outcomes.pop() if len(outcomes) == 1 else None"""

MOST_SENTENCES = 12
_NAME = re.compile(r"\b(?!(?:and|or|not|True|False)\b)[^\W\d]\w*\b(?!\()")


async def formalise(sentence: str) -> str:
    """Translate one sentence. Shown its earlier lines, a small model copies from them."""
    prompt = F(f"{EXAMPLES}\n\nSentence: {sentence}\nLogic:")
    return await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=40)


async def deduce(question: str) -> str | None:
    """Return yes or no if the statements force it, or else None."""
    sentences = split_sentences(question)
    if not 1 < len(sentences) <= MOST_SENTENCES:
        return None
    formulas = await map_async(sentences, formalise)
    names = sorted(set(_NAME.findall(" ".join(formulas))))
    program = TRUTH_TABLE.format(
        names=", ".join(names),
        count=len(names),
        premises=", ".join(formulas[:-1]),
        query=formulas[-1],
    )
    try:
        return await run_program(program) or None
    except ProgramError:
        return None


recipe.main(deduce)
