"""An assistant that answers questions in a conversation. `ice chat --recipe FILE` runs a copy."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import Any

from fvalues import F

from ice.cognition import (
    CortexStep,
    Entry,
    Mind,
    ProcessManager,
    Thought,
    cognitive_step,
    compact,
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

Message: sorry, Macbeth
Label: correction

Message: Tell me the height of Ben Nevis.
Label: question"""

REWRITES = """Rewrite each follow-up as a whole question.

Question: What is the longest river in Africa?
Answer: The Nile
Follow-up: and in Asia?
The follow-up in full: What is the longest river in Asia?

Question: Who painted The Night Watch?
Answer: Rembrandt
Follow-up: How many legs does a spider have?
The follow-up in full: How many legs does a spider have?

Question: What is 18 plus 7?
Answer: 25
Follow-up: now divide that by 5
The follow-up in full: What is 25 divided by 5?

Question: Who discovered penicillin?
Answer: Alexander Fleming
Follow-up: where did he study?
The follow-up in full: Where did Alexander Fleming study?

Question: What is the national dish of Hungary?
Answer: Goulash
Follow-up: and in Poland?
The follow-up in full: What is the national dish of Poland?

Question: When did the war in Korea end?
Answer: unanswered
Follow-up: sorry, I meant Vietnam
The follow-up in full: When did the war in Vietnam end?

Question: Where is the Taj Mahal?
Answer: Agra
Follow-up: what is the weather like there?
The follow-up in full: What is the weather like in Agra?

Question: What is 9 times 4?
Answer: 36
Follow-up: and minus 10?
The follow-up in full: What is 36 minus 10?

Question: How deep is Lake Baikal?
Answer: 1,642 metres
Follow-up: What is 9 times 14?
The follow-up in full: What is 9 times 14?

Question: What is the tallest building in Dubai?
Answer: The Burj Khalifa
Follow-up: When was it finished?
The follow-up in full: When was the Burj Khalifa finished?

Question: What is 20 + 5?
Answer: 25
Follow-up: And times 3?
The follow-up in full: What is 25 times 3?

Question: What is 50 minus 8?
Answer: 42
Follow-up: halve it
The follow-up in full: What is half of 42?

Question: What do pandas eat?
Answer: bamboo
Follow-up: what about koalas
The follow-up in full: What do koalas eat?

Question: Who is the patron saint of Wales?
Answer: Saint David
Follow-up: And Scotland?
The follow-up in full: Who is the patron saint of Scotland?"""

SENTENCES = [
    {"role": "system", "content": "Join the question and its answer into one short sentence."},
    {"role": "user", "content": "Question: Who designed the Tay Bridge?\nAnswer: Thomas Bouch"},
    {"role": "assistant", "content": "Thomas Bouch designed the Tay Bridge."},
    {"role": "user", "content": "Question: What is 18 plus 7?\nAnswer: 25"},
    {"role": "assistant", "content": "18 plus 7 is 25."},
    {"role": "user", "content": "Question: Can a fish climb a ladder?\nAnswer: no"},
    {"role": "assistant", "content": "No, a fish cannot climb a ladder."},
]


# An earlier message is cut to this, so that one too long for the model fails no later turn.
RECALLED = 500


def words(entry: Entry) -> str:
    """Return what was said, without `Name said:` and the quotes."""
    return re.sub(r'\A\w+ said: "(.*)"\Z', r"\1", entry.content, flags=re.DOTALL)


def unanswered(step: CortexStep[Any]) -> list[str]:
    """Return the messages since the last reply: more than one after an interruption or failure."""
    said = [*map(words, takewhile(lambda entry: entry.role == "user", step[::-1]))][::-1]
    return [message[:RECALLED] for message in said[:-1]] + said[-1:]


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
    prompt = F(
        f"{REWRITES}\n\nQuestion: {before}\nAnswer: {answer}\nFollow-up: {message}\nThe follow-up in full:"
    )
    return await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=96) or message


@cognitive_step
async def put_into_words(mind: Mind, question: str, answer: str) -> Thought[str]:
    """Make a sentence of a short answer."""
    text = await mind.say(F(f"Question: {question}\nAnswer: {answer}"), memory=SENTENCES)
    return Thought(text, {"role": "assistant", "content": f'{mind.name} said: "{text}"'})


@cognitive_step
async def small_talk(mind: Mind) -> Thought[str]:
    """Reply to the bare messages: a small model that is also given an instruction repeats it."""
    bare = mind.step.map(lambda entry: replace(entry, content=words(entry)))
    text = await mind.say(memory=bare)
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
    asked = [message for message in unanswered(step) if await wants_answer(message)]
    step = await compact(step, limit=6000)
    question, answer = manager.process_memory.get("last", (None, None))
    if not asked:
        manager.speak(talk := step.stream(small_talk(), max_tokens=128))
        return await talk
    for message in asked:
        question = await whole_question(message, question, answer) if question else message
        answer = "unanswered"
    if question != asked[-1]:
        notice(f"Read as: {question}")

    answer = str(await dispatch(question))
    step = await tell(step, manager, question, answer)
    manager.process_memory["last"] = [question[:RECALLED], answer[:RECALLED]]
    return step


async def converse(step: CortexStep[Any], manager: ProcessManager) -> CortexStep[Any]:
    """Reply, unless another message comes first: then the next turn replies to both."""
    return await manager.signal.race(reply(step, manager)) or step
