"""Think twice, then narrow things down to one choice."""

from ice.cognition import CortexStep, decision, internal_monologue
from ice.recipe import recipe


async def decide(facts: str = "The van will not start. Its lights were left on all night.") -> dict:
    step = CortexStep("Mechanic").with_memory(
        [
            {"role": "system", "content": "You are a mechanic, called out to a breakdown."},
            {"role": "user", "content": facts},
        ]
    )
    step = await step.next(internal_monologue("Go over the symptoms"))
    step = await step.next(internal_monologue("Guess at the cause"))
    move = await step.next(
        decision("What to do first", ["charge the battery", "add fuel", "change a tyre"])
    )
    return {"choice": move.value, "probabilities": move.probabilities}


recipe.main(decide)
