"""A soul that moves between processes, and nudges a pupil who has gone quiet."""

from ice.cognition import ManualClock, Soul, external_dialog, mental_query
from ice.recipe import recipe


async def explains(step, manager):
    step = await step.next(external_dialog("Explain in one sentence"))
    manager.speak(step.value)
    understood = await step.next(mental_query("The pupil understands"))
    if understood.value and manager.invocation_count > 0:  # Never on the first message.
        return step, quizzes, {"params": {"level": "easy"}, "execute_now": True}
    return await wait_for_pupil(step, manager)


async def quizzes(step, manager):
    if manager.previous_process is explains and manager.invocation_count == 0:
        await manager.wait(0)  # A pause for effect would go here, in seconds.
        manager.speak("Time for a quiz.")
    step = await step.next(external_dialog(f"Ask one {manager.params['level']} question"))
    manager.speak(step.value)
    return await wait_for_pupil(step, manager)


async def nudges(step, manager):
    manager.speak("Still with me?")
    return step


async def wait_for_pupil(step, manager):
    for event in manager.pending_events:
        manager.cancel_event(event.id)
    manager.schedule_event(nudges, "The pupil has gone quiet", delay=60)
    return step


async def tutor() -> list[str]:
    said, clock = [], ManualClock()
    soul = Soul(
        "Tutor",
        explains,
        processes=[quizzes, nudges],
        core="You teach fractions to a child.",
        on_speak=said.append,
        clock=clock,
        durable=False,  # Leave this out, and each run goes on from the last.
    )
    async with soul:
        await soul.tell("What is a half?")
        await soul.tell("Oh, I understand now!")
        clock.advance(60)
        await soul.idle()
    return said


recipe.main(tutor)
