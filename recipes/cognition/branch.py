"""Branch on a decision's value. Each branch remembers how it was reached."""

from enum import Enum

from ice.cognition import CortexStep, decision, internal_monologue
from ice.recipe import recipe


class Route(Enum):
    RIDGE = "over the high ridge"
    RIVER = "along the sheltered river"


async def branch(forecast: str = "Gales on high ground, and no rain for a week.") -> str:
    step = CortexStep("Guide").with_memory(
        [
            {"role": "system", "content": "You lead walkers through the hills, safely."},
            {"role": "user", "content": forecast},
        ]
    )
    step = await step.next(internal_monologue("Work out what ground to avoid in this weather"))
    step = await step.next(decision("Which way to go", Route))
    if step.value is Route.RIDGE:
        step = await step.next(decision("When to set off", ["at dawn", "at noon"]))
    else:
        step = await step.next(decision("How to cross", ["by the ford", "by the bridge"]))
        if step.value == "by the ford":
            step = await step.next(decision("What to bring", ["a rope", "dry socks"]))
    return str(step)


recipe.main(branch)
