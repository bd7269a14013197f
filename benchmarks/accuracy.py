"""The scorer and the baseline that docs/accuracy.md uses beside the shipped ones."""

import re
from collections.abc import Mapping

from ice.recipe import recipe
from ice.recipes.reading import PASSAGES, worth_reading
from ice.search import retrieve


def matches(answer: str, expected: object, row: Mapping[str, str]) -> bool:
    """An answer is right if it holds the row's `pattern`, a regular expression."""
    return re.search(row["pattern"], answer, re.IGNORECASE | re.DOTALL) is not None


async def plain_reading(question: str) -> str:
    """One chat call, with no examples, over the passages that `search` reads."""
    hits = worth_reading(await retrieve(question, PASSAGES))
    passages = "\n\n".join(f"{hit.title}: {hit.text}" for hit in hits)
    rule = "Answer briefly from the passages. If they lack the answer, say: I don't know."
    messages = [
        {"role": "system", "content": rule},
        {"role": "user", "content": f"{passages}\n\nQuestion: {question}"},
    ]
    return (await recipe.agent().chat(messages=messages)).text
