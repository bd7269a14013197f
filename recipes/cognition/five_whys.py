"""A plain loop: each thought digs under the one before."""

from ice.cognition import CortexStep, internal_monologue
from ice.recipe import recipe


async def five_whys(problem: str = "The bread did not rise.", depth: int = 5) -> list[str]:
    step = CortexStep("Baker").with_memory({"role": "user", "content": problem})
    causes = []
    for _ in range(depth):
        cause = causes[-1] if causes else problem
        step = await step.next(internal_monologue(f"Give a new, deeper cause of this: {cause}"))
        causes.append(step.value)
    return causes


recipe.main(five_whys)
