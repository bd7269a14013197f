"""Answer with the help of two tools. Try: --question "How many days until 2030-01-01?" """

import datetime

from ice.recipe import recipe
from ice.tools import generate, tool


@tool(examples=["What day is it?", "whats the date today"])
def today() -> str:
    """Return today's date and weekday."""
    return datetime.date.today().strftime("%A, %Y-%m-%d")


@tool(examples=["How many days are left before 2031-05-04?", "how long till 2029-12-25"])
def days_until(day: datetime.date) -> int:
    """Count the days from today to a date.

    Args:
        day: The date, as YYYY-MM-DD.
    """
    return (day - datetime.date.today()).days


async def assistant(question: str = "What is the date?") -> str:
    """Answer a question, looking at the calendar if that helps."""
    return await generate(question, tools=[today, days_until])


recipe.main(assistant)
