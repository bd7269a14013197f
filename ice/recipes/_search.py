"""Answer by finding passages and reading them."""

from fvalues import F

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, Answer, checked
from ice.recipes._form import is_open
from ice.recipes._reasoning import discuss
from ice.search import Hit, retrieve
from ice.trace import notice

EXAMPLES = """Answer each question with the shortest phrase from its passage.

Passage: The Tay Bridge opened in 1878 and fell in a storm the next winter, killing 59 people. Its designer, Thomas Bouch, had made little allowance for wind.
Question: Who designed the Tay Bridge?
Answer: Thomas Bouch

Passage: Saffron comes from the stigmas of a crocus. About 150 flowers yield one gram, and most of the world's crop is grown in Iran.
Question: How many flowers does a gram of saffron take?
Answer: 150

Passage: After the harvest failed in 1816, many farmers left Vermont for the Ohio valley, where they grew wheat rather than keeping sheep.
Question: What did the farmers grow after they moved?
Answer: wheat"""

# Enough for several web snippets or a paragraph or two. A small model reads more than that worse.
READING_CHARACTERS = 1000


async def read(question: str, passage: str) -> str:
    """Pick the answer out of a passage."""
    prompt = F(f"{EXAMPLES}\n\nPassage: {passage}\nQuestion: {question}\nAnswer:")
    return await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=32)


def worth_reading(hits: list[Hit]) -> list[Hit]:
    """Keep the best hit, and as many of the next as there is room for."""
    kept = hits[:1]
    for hit in hits[1:]:
        if sum(len(each.text) for each in [*kept, hit]) > READING_CHARACTERS:
            break
        kept.append(hit)
    return kept


async def search(question: str) -> str:
    """Answer from the web or from local documents."""
    question = checked(question)
    hits = worth_reading(await retrieve(question))
    if not hits:
        return UNKNOWN
    passage = " ".join(f"{hit.title}: {hit.text}" for hit in reversed(hits))
    answer = await (discuss if await is_open(question) else read)(question, passage)
    if not answer:
        return UNKNOWN
    for hit in hits:
        notice(f"Source: {hit.title} ({hit.source})")
    return Answer(answer, sources=hits)


recipe.main(search)
