"""One turn of a chat, said straight away or after a feeling and a thought."""

from ice.cognition import CortexStep, external_dialog, internal_monologue
from ice.recipe import recipe

KEEPER = CortexStep("Morag").with_memory(
    {"role": "system", "content": "You are Morag, who keeps a lighthouse and likes visitors."}
)


async def reply(message: str = "Is it lonely out here?", reflect: bool = True) -> str:
    step = KEEPER.with_memory({"role": "user", "content": message})
    if reflect:
        step = await step.next(internal_monologue("Notice how that makes you feel", verb="felt"))
        step = await step.next(internal_monologue("Work out what the visitor wants to know"))
    said = await step.next(external_dialog(f"Answer what the visitor said: {message}"))
    return said.value


recipe.main(reply)
