"""Loop until a decision ends it. Past a deadline, the buyer may also walk away."""

from ice.cognition import CortexStep, decision, external_dialog, internal_monologue
from ice.recipe import recipe

# The seller's side. An application would wait for a person here.
SELLER = [
    "It is ninety, and worth every coin.",
    "Lovely weather for a market.",
    "Eighty, then. No lower.",
    "All right, it is a deal. Take it.",
]


async def haggle(patience: int = 2) -> str:
    step = CortexStep("Buyer").with_memory(
        {"role": "system", "content": "You are at a market, and want a rug for sixty coins."}
    )
    for round, line in enumerate(SELLER, 1):
        step = await step.next(external_dialog("Ask for a lower price"), max_tokens=60)
        step = step.with_memory({"role": "user", "name": "Seller", "content": line})
        # The decision's memory is not kept, so it leaves no mark on the conversation.
        reading = await step.next(
            decision("What the seller just did", ["refused", "changed the subject", "agreed"])
        )
        if reading.value == "agreed":
            return f"Bought in round {round}: {line}"
        if round >= patience:
            step = await step.next(internal_monologue("The last bus leaves soon"), max_tokens=60)
            step = await step.next(decision("Whether to go on", ["keep trying", "walk away"]))
            if step.value == "walk away":
                return f"Walked away in round {round}."
    return "The market closed."


recipe.main(haggle)
