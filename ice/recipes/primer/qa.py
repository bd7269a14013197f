"""Answer a question about some text, in one call: `--mode human` asks the person once."""

from fvalues import F

from ice.recipe import recipe
from ice.recipes import UNKNOWN, direct

EXAMPLE = """Answer each question from the text before it.

Text: The ferry sails twice a day in summer. In winter it sails only on Fridays, if the sea is calm.
Question: When does the ferry sail in winter?
Answer: On Fridays, if the sea is calm."""


async def answer(context: str = "", question: str = "What is this about?") -> str:
    if not context.strip():
        return await direct(question)
    prompt = F(f"{EXAMPLE}\n\nText: {context}\nQuestion: {question}\nAnswer:")
    return await recipe.agent().complete(prompt=prompt, stop="\n") or UNKNOWN


recipe.main(answer)
