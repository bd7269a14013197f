"""A worked problem to check."""

from fvalues import F

DEFAULT_QUESTION = "A hall has 9 rows of 14 seats. 30 seats are empty, and each ticket cost $5. How much was paid for tickets?"

DEFAULT_STEPS = [
    "The hall has 9 * 14 = 126 seats",
    "126 - 30 = 96 seats are taken",
    "The tickets cost 96 * 5 = $480",
]


def render_steps(steps: list[str]) -> str:
    return F("\n").join(F(f"{number}. {step}") for number, step in enumerate(steps, 1))
