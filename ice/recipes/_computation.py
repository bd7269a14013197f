"""Answer by running a short program."""

import ast
import contextlib
import re

from ice.errors import ProgramError
from ice.recipe import recipe
from ice.recipes.answers import require_question, unknown
from ice.recipes.formulas import as_formula
from ice.sandbox import run_program
from ice.tools import generative

# fmt: off
EXAMPLES = [
    ({"question": "What is 15% of 240?"}, "240 * 15 / 100"),
    ({"question": "When was the Louvre opened?"}, None),
    ({"question": "a lease runs from 9 June 2021 until 2 May 2022, how many days is that"}, "(datetime.date(2022, 5, 2) - datetime.date(2021, 6, 9)).days"),
    ({"question": "300 kelvin in celsius"}, "300 - 273.15"),
    ({"question": "A lift takes 400 kg. Can it carry six people of 70 kg?"}, '"yes" if 6 * 70 <= 400 else "no"'),
    ({"question": "how many times is s in possess"}, '"possess".count("s")'),
    ({"question": "Notice is due 10 days before 1 March 1990. Which weekday is that?"}, 'day = datetime.date(1990, 3, 1) - datetime.timedelta(days=10)\nday.strftime("%A")'),
    (
        {"question": "A hall has 9 rows of 14 seats, and 3 doors. 30 seats are empty. Each ticket cost $5. How much was paid?"},
        "# Wanted: the money paid for the seats that are taken\nrows = 9\nseats_per_row = 14\nempty = 30\nprice = 5\ntaken = rows * seats_per_row - empty\ntaken * price",
    ),
    (
        {"question": "A tank held 80 litres. Rain added 25. After watering, 60 litres were left. How much was used?"},
        "# Wanted: the litres used\nat_first = 80\nadded = 25\nleft = 60\nat_first + added - left",
    ),
    (
        {"question": "A shop had 50 hats and 70 caps. It sold 12 hats and 31 caps. How many more caps than hats were sold?"},
        "# Wanted: the caps sold, less the hats sold\ncaps_sold = 31\nhats_sold = 12\ncaps_sold - hats_sold",
    ),
]
EXTRA_EXAMPLES = [
    ({"question": "A ferry left with 86 passengers and 9 crew. Then 27 passengers got off. How many passengers are still on board?"}, "86 - 27"),
    ({"question": "Nadia plants 12 rows with 8 tulips and 5 roses in each row. How many tulips does she plant?"}, "12 * 8"),
    ({"question": "A baker packs 96 rolls equally into 8 boxes. How many rolls go in each box?"}, "96 / 8"),
    ({"question": "Omar read 45 pages on Monday, 62 on Tuesday and 30 on Friday. How many more pages did he read on Tuesday than on Monday?"}, "62 - 45"),
    ({"question": "After spending $18, Lea has $57 left. How much did she have at first?"}, "57 + 18"),
    ({"question": "A library had 310 books. It bought 58 more and gave away 25. How many books does it have now?"}, "310 + 58 - 25"),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, extra_examples=EXTRA_EXAMPLES)
async def write_program(question: str) -> str | None:
    """Write a short Python program whose last line is an expression for the answer, and no more.

    Name each quantity that is needed, and leave all arithmetic to Python. Use ** for a power, and
    strftime to show a day or a time. `math`, `datetime` and `statistics` are imported already. If
    there is nothing to calculate, count or convert, give none.
    """


def computes(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) != "print"
    stating = (ast.Module, ast.Expr, ast.Assign, ast.Name, ast.Constant, ast.expr_context)
    return not isinstance(node, stating)


async def run(reply: str | None) -> str:
    """Run the program in a reply, and return what it shows."""
    fenced = re.search(r"```\w*\n(.*?)```", reply or "", re.DOTALL)
    code = (fenced[1] if fenced else reply or "").strip().strip("`")
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        tree = ast.parse(code)
        if not any(map(computes, ast.walk(tree))):  # A value that was only stated is a guess.
            return ""
        match tree.body:
            case [*_, ast.Assign([ast.Name(name)])]:
                code += f"\n{name}"
    return await run_program(code, exact=True)


async def computation(question: str) -> str:
    """Answer by computing in the sandbox."""
    question = require_question(question)
    if formula := as_formula(question):
        # Not retried: a model asked to mend 1/0 would answer some other question.
        return await run_program(formula, exact=True)
    try:
        output = await run(await write_program(question))
    except ProgramError as error:
        # Shown the program that failed, a model copies it.
        again = f"{question}\n\nTake one small step a line. An earlier try gave this: {error}"
        output = await run(await write_program(again))
    return output or unknown("There is nothing to compute.")


recipe.main(computation)
