"""A burst of messages gets a reply each in order, or one reply to all with `interrupt`."""

from ice.cognition import CortexScheduler, CortexStep, external_dialog, in_order, interrupt
from ice.recipe import recipe

BURST = ["Table for two tonight?", "Make that three.", "At eight, if you can."]


async def double_text(give_way: bool = True) -> list[str]:
    sent = []

    async def reply(signal, entry, last_step):
        heard = last_step.with_memory(entry)
        said = await heard.next(external_dialog("Confirm the booking as it now stands"))
        if signal.aborted:  # Keep the message, and drop the reply. `signal.race` would stop sooner.
            return heard
        sent.append(said.value)
        return said

    role = "You take a restaurant's bookings. A guest's later message corrects an earlier one."
    host = CortexStep("Host").with_memory({"role": "system", "content": role})
    cortex = CortexScheduler(host, interrupt if give_way else in_order)
    cortex.register("reply", reply)
    for text in BURST:  # As a chat service's message handler would.
        cortex.dispatch("reply", {"role": "user", "content": text})
    await cortex.idle()
    return sent


recipe.main(double_text)
