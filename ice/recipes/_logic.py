"""Settle a yes-or-no puzzle: the model puts each sentence into logic, and a truth table decides."""

import re

from fvalues import F

from ice.errors import ProgramError
from ice.recipe import recipe
from ice.sandbox import run_program
from ice.utils import map_async, split_sentences

EXAMPLES = """Put each sentence into logic.

Sentence: If it rains, the match is off.
Logic: implies(rain, match_off)

Sentence: The guard is honest.
Logic: guard == truthful

Sentence: According to the cook, the guard lies.
Logic: says(cook, guard == lying)

Sentence: Either it rains or it is not windy.
Logic: rain or not windy

Sentence: Bea claims that the cook speaks the truth.
Logic: says(Bea, cook == truthful)

Sentence: Is Bea a liar?
Logic: Bea == lying

Sentence: Kim always lies.
Logic: Kim == lying

Sentence: Is the match off?
Logic: match_off

Sentence: Raj says Kim is telling the truth.
Logic: says(Raj, Kim == truthful)

Sentence: Can Olu be believed?
Logic: Olu == truthful

Sentence: Olu says that Raj lies.
Logic: says(Olu, Raj == lying)

Sentence: Una says Ivo is right.
Logic: says(Una, Ivo == truthful)

Sentence: Tom says Una is lying.
Logic: says(Tom, Una == lying)"""

TRUTH_TABLE = """from itertools import product
truthful, lying = True, False
def says(speaker, claim): return speaker == claim
def implies(condition, result): return result or not condition
outcomes = set()
for {names}, in product([True, False], repeat={count}):
    if all([{premises}]):
        outcomes.add("yes" if {query} else "no")
outcomes.pop() if len(outcomes) == 1 else None"""

MOST_SENTENCES = 12
_NAME = re.compile(r"\b(?!(?:and|or|not|True|False|truthful|lying)\b)[^\W\d]\w*\b(?!\()")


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
