"""A worked problem to check."""

from ice.recipes._verify import render_steps as render_steps

DEFAULT_QUESTION = "A hall has 9 rows of 14 seats. 30 seats are empty, and each ticket cost $5. How much was paid for tickets?"

DEFAULT_STEPS = [
    "The hall has 9 * 14 = 126 seats",
    "126 - 30 = 96 seats are taken",
    "The tickets cost 96 * 5 = $480",
]
