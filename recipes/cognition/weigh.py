"""Weigh several options at once from one memory, merge the findings, then decide."""

from ice.cognition import CortexStep, decision, internal_monologue
from ice.recipe import recipe
from ice.utils import map_async

OPTIONS = ["repair it", "build a new one", "run a ferry"]


async def appraise(step: CortexStep, option: str) -> str:
    step = await step.next(internal_monologue(f"Picture what happens if we {option}"))
    step = await step.next(internal_monologue("Set the gains against the costs"))
    return f"If we {option}: {step.value}"


async def weigh(problem: str = "The town's only bridge has a cracked pier.") -> str:
    step = CortexStep("Engineer").with_memory(
        [
            {"role": "system", "content": "You advise a town that has little money."},
            {"role": "user", "content": problem},
        ]
    )
    findings = await map_async(OPTIONS, lambda option: appraise(step, option))
    advice = await step.with_monologue("\n".join(findings)).next(decision("What to do", OPTIONS))
    return advice.value


recipe.main(weigh)
