"""The baseline: one model call."""

from fvalues import F

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, checked

EXAMPLES = """Answer each question in as few words as possible.

Question: Which planet is closest to the Sun?
Answer: Mercury

Question: A shelf holds 4 rows of 6 jars. How many jars is that?
Answer: 24

Question: Can a fish climb a ladder?
Answer: no"""


async def direct(question: str) -> str:
    """Answer with one model call."""
    question = checked(question)
    prompt = F(f"{EXAMPLES}\n\nQuestion: {question}\nAnswer:")
    return await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=64) or UNKNOWN


recipe.main(direct)
