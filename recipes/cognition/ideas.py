"""Widen things out to a list of ideas."""

from ice.cognition import CortexStep, brainstorm, internal_monologue
from ice.recipe import recipe


async def ideas(plot: str = "My yard is small, damp and shaded for most of the day.") -> list[str]:
    step = CortexStep("Gardener").with_memory(
        [
            {"role": "system", "content": "You are a gardener, giving advice."},
            {"role": "user", "content": plot},
        ]
    )
    step = await step.next(internal_monologue("Take stock of the conditions"))
    plants = await step.next(brainstorm("Plants that would thrive there"))
    return plants.value


recipe.main(ideas)
