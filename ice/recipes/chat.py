"""An assistant that answers questions in a conversation. `ice chat --recipe FILE` runs a copy."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from ice.cognition import CortexStep, Entry, Mind, ProcessManager, Thought, cognitive_step, compact
from ice.recipes import Answer, QuestionRecipe, dispatch
from ice.recipes.citations import citation
from ice.recipes.follow_ups import standalone
from ice.tools import generative
from ice.trace import notice, trace

Process = Callable[[CortexStep[Any], ProcessManager], Awaitable[CortexStep[Any]]]

EXAMPLES = [
    ({"message": "Who built the first lighthouse?"}, True),
    ({"message": "hey, how are you?"}, False),
    ({"message": "and in winter?"}, True),
    ({"message": "great, that helps"}, False),
    ({"message": "no, I meant the river"}, True),
    ({"message": "My name is Tom and I keep bees."}, False),
    ({"message": "now divide it by 7"}, True),
    ({"message": "What did I tell you my name was?"}, False),
    ({"message": "Tell me how to reset it."}, True),
]


@generative(context=False, examples=EXAMPLES)
async def wants_answer(message: str) -> bool:
    """Does this message ask for facts, help or a calculation, or correct such a request?

    Greetings, thanks, remarks and talk about the conversation itself do not.
    """


def turn(entry: Entry) -> dict[str, str]:
    """Return what was said, without `Name said:` and the quotes."""
    words = re.sub(r'\A\w+ said: "(.*)"\Z', r"\1", entry.content, flags=re.DOTALL)
    return {"role": entry.role, "content": words}


@cognitive_step
async def small_talk(mind: Mind) -> Thought[str]:
    """Reply to the messages themselves."""
    text = await mind.say(memory=list(map(turn, mind.step)))
    return Thought(text, {"role": "assistant", "content": f'{mind.name} said: "{text}"'})


@trace
async def reply(
    step: CortexStep[Any], manager: ProcessManager, ask: QuestionRecipe
) -> CortexStep[Any]:
    """Answer the latest message, read in the light of those before it, or else just talk."""
    *history, latest = map(turn, step.only_regions("default"))
    message = latest["content"]
    if not await wants_answer(message):
        manager.speak(talk := step.stream(small_talk(), max_tokens=512))
        return await compact(await talk)
    if (question := await standalone(message, history)) != message:
        notice(f"Read as: {question}")
    answer = Answer(await ask(question))
    manager.speak(str(answer))
    for hit in answer.sources:
        notice(citation(hit))
    return await compact(step.with_monologue(f'{step.name} said: "{answer}"'))


def answering(ask: QuestionRecipe) -> Process:
    """Return a conversation's process that answers questions by `ask`."""

    async def converse(step: CortexStep[Any], manager: ProcessManager) -> CortexStep[Any]:
        """Reply, unless another message comes first: then the next turn replies to both."""
        return await manager.signal.race(reply(step, manager, ask)) or step

    return converse


converse = answering(dispatch)
