"""Answer by running a short program."""

import re

from fvalues import F

from ice.errors import ProgramError
from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, checked
from ice.recipes._formula import as_formula, with_powers
from ice.sandbox import run_program

EXAMPLES = """Turn each question into one Python expression that computes its answer. Use only the numbers that it needs.

Question: What is 15% of 240?
Python: 240 * 15 / 100

Question: A ferry left with 86 passengers and 9 crew. At the first stop 27 passengers got off. How many passengers are still on board?
Python: 86 - 27

Question: Nadia plants 12 rows with 8 tulips and 5 roses in each row. How many tulips does she plant?
Python: 12 * 8

Question: What is the square root of 7 cubed?
Python: sqrt(7 ** 3)

Question: A baker packs 96 rolls equally into 8 boxes. How many rolls go in each box?
Python: 96 / 8

Question: Omar read 45 pages on Monday, 62 on Tuesday and 30 on Friday. How many more pages did he read on Tuesday than on Monday?
Python: 62 - 45

Question: How many letters are in the word harbour?
Python: len("harbour")

Question: Who painted the ceiling of the Sistine Chapel?
Python: None

Question: Tickets cost $14 for adults and $9 for children. What do 2 adults and 3 children pay in all?
Python: 2 * 14 + 3 * 9

Question: A bus seats 40 people, and its ticket costs $3. How many buses do 280 people need?
Python: 280 / 40

Question: After spending $18, Lea has $57 left. How much did she have at first?
Python: 57 + 18

Question: A library had 310 books. It bought 58 more and gave away 25. How many books does it have now?
Python: 310 + 58 - 25"""


async def write_program(question: str, failure: str = "") -> str:
    """Translate the question into Python, knowing how an earlier try failed."""
    retry = F(f"\n({failure} Write a different expression.)") if failure else ""
    prompt = F(f"{EXAMPLES}\n\nQuestion: {question}{retry}\nPython:")
    reply = await recipe.agent().complete(prompt=prompt, stop="\nQuestion", max_tokens=256)
    # A chat model may write several lines, in a fence, with remarks around it.
    fenced = re.search(r"```\w*\n(.*?)```", reply, re.DOTALL)
    return with_powers(fenced[1].strip() if fenced else reply.strip("`"))


async def computation(question: str) -> str:
    """Answer by computing in the sandbox."""
    question = checked(question)
    if formula := as_formula(question):
        # Not retried: a model asked to mend 1/0 would answer some other question.
        return await run_program(formula)
    code = await write_program(question)
    if re.fullmatch(r"\"[^\"]*\"|'[^']*'", code):  # It computes nothing, so it is a guess.
        return UNKNOWN
    try:
        return await run_program(code) or UNKNOWN
    except ProgramError as error:
        code = await write_program(question, f"Already tried: {code}. {error}.")
        return await run_program(code) or UNKNOWN


recipe.main(computation)
