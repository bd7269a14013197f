"""An assistant that answers questions in a conversation. `ice chat --recipe FILE` runs a copy."""

from typing import Any

from fvalues import F

from ice.cognition import (
    CortexStep,
    Mind,
    ProcessManager,
    Thought,
    cognitive_step,
    compact,
    external_dialog,
)
from ice.recipe import recipe
from ice.recipes import UNKNOWN, dispatch
from ice.trace import notice, trace

KINDS = """Label each message: a question, a correction, a greeting, thanks or a remark.

Message: Who built the first lighthouse?
Label: question

Message: hey, how are you?
Label: greeting

Message: and in winter?
Label: question

Message: great, that helps
Label: thanks

Message: no, I meant the river
Label: correction

Message: My name is Tom and I keep bees.
Label: remark

Message: now divide it by 7
Label: question

Message: Tell me the height of Ben Nevis.
Label: question"""

REWRITES = """Rewrite each message as a whole question that needs no context. If it is whole already, copy it.

Before: What is the longest river in Africa? (The Nile)
Message: and in Asia?
Whole question: What is the longest river in Asia?

Before: Who painted The Night Watch? (Rembrandt)
Message: How many legs does a spider have?
Whole question: How many legs does a spider have?

Before: Who discovered penicillin? (Alexander Fleming)
Message: where did he study?
Whole question: Where did Alexander Fleming study?

Before: What is 18 plus 7? (25)
Message: now divide that by 5
Whole question: What is 25 divided by 5?

Before: When did the war in Korea end? (unanswered)
Message: sorry, I meant Vietnam
Whole question: When did the war in Vietnam end?

Before: How deep is Lake Baikal? (1,642 metres)
Message: What is 9 times 14?
Whole question: What is 9 times 14?

Before: What is the tallest building in Dubai? (The Burj Khalifa)
Message: When was it finished?
Whole question: When was the Burj Khalifa finished?

Before: What do pandas eat? (bamboo)
Message: what about koalas
Whole question: What do koalas eat?"""

SENTENCES = [
    {"role": "system", "content": "Join the question and its answer into one short sentence."},
    {"role": "user", "content": "Question: Who designed the Tay Bridge?\nAnswer: Thomas Bouch"},
    {"role": "assistant", "content": "Thomas Bouch designed the Tay Bridge."},
    {"role": "user", "content": "Question: What is 18 plus 7?\nAnswer: 25"},
    {"role": "assistant", "content": "18 plus 7 is 25."},
    {"role": "user", "content": "Question: Can a fish climb a ladder?\nAnswer: no"},
    {"role": "assistant", "content": "No, a fish cannot climb a ladder."},
]


@trace
async def wants_answer(message: str) -> bool:
    """Tell a question, or a correction of one, from small talk."""
    labels = (" question", " correction", " greeting", " thanks", " remark")
    prompt = F(f"{KINDS}\n\nMessage: {message}\nLabel:")
    odds, _ = await recipe.agent().classify(prompt=prompt, choices=labels)
    return odds[" question"] + odds[" correction"] > 0.5


@trace
async def whole_question(message: str, before: str, answer: str) -> str:
    """Rewrite a follow-up so that it stands alone."""
    prompt = F(f"{REWRITES}\n\nBefore: {before} ({answer})\nMessage: {message}\nWhole question:")
    return await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=96) or message


@cognitive_step
async def put_into_words(mind: Mind, question: str, answer: str) -> Thought[str]:
    """Make a sentence of a short answer."""
    text = await mind.say(F(f"Question: {question}\nAnswer: {answer}"), memory=SENTENCES)
    return Thought(text, {"role": "assistant", "content": f'{mind.name} said: "{text}"'})


async def tell(
    step: CortexStep[Any], manager: ProcessManager, question: str, answer: str
) -> CortexStep[Any]:
    """Speak a short answer as a sentence, and a long one as it is."""
    if answer != UNKNOWN and len(answer.split()) <= 6:
        manager.speak(sentence := step.stream(put_into_words(question, answer), max_tokens=128))
        step = await sentence
        if answer.rstrip(".").lower() in step.value.lower():  # A small model can lose it.
            return step
    manager.speak(answer)
    return step.with_monologue(f'{step.name} said: "{answer}"')


@trace
async def reply(step: CortexStep[Any], manager: ProcessManager) -> CortexStep[Any]:
    """Answer the latest question, read in the light of those before it, or else just talk."""
    step, memory = await compact(step, limit=6000), manager.process_memory
    question, answer = memory.get("last", (None, None))
    asked = [message for message in memory["unanswered"] if await wants_answer(message)]
    if not asked:
        manager.speak(talk := step.stream(external_dialog("Reply briefly."), max_tokens=128))
        return await talk
    for message in asked:
        question = await whole_question(message, question, answer) if question else message
        answer = "unanswered"
    if question != asked[-1]:
        notice(f"Read as: {question}")

    answer = str(await dispatch(question))
    step = await tell(step, manager, question, answer)
    memory["last"] = [question, answer[:200]]
    return step


async def converse(step: CortexStep[Any], manager: ProcessManager) -> CortexStep[Any]:
    """Reply, unless another message comes first: then the next turn replies to both."""
    manager.process_memory.setdefault("unanswered", []).append(manager.perception.content)
    replied = await manager.signal.race(reply(step, manager))
    if replied is None:
        return step
    manager.process_memory["unanswered"] = []
    return replied
