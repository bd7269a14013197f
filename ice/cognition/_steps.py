"""The cognitive steps that ship. Each appends one assistant entry."""

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, overload

from ice.cognition._decorator import cognitive_step
from ice.cognition._entry import Entry, brief
from ice.cognition._step import CognitiveStep, CortexStep, Mind, Thought
from ice.errors import UsageError

T = TypeVar("T")
Command: TypeAlias = str | Callable[[CortexStep[Any]], str]

# Without examples, a small model gives much the same choice whatever the conversation.
_DECISIONS = """Conversation:
user: The soup tastes of nothing.
Cook decides: What to add
Options: sugar, salt, ice
Best option: salt

Conversation:
assistant: Sam said: "Will you come on Friday?"
user: Sorry, I cannot.
Sam decides: What the user did
Options: declined, accepted
Best option: declined

Conversation:
user: The kitchen is on fire!
Porter decides: Whom to call
Options: a plumber, a baker, the fire brigade
Best option: the fire brigade

"""

_QUERIES = """Conversation:
user: I missed the train, so I will be late.
assistant: Sam said: "No problem."
Question: The user will be on time. Is that right?
Answer: no

Conversation:
user: We had a baby girl last week!
Question: The user has good news. Is that right?
Answer: yes

Conversation:
system: You are Ivo, a vet.
user: My cat Pip will not eat.
Question: The cat is called Pip. Is that right?
Answer: yes

Conversation:
system: You are Ivo, a vet.
user: My cat Pip will not eat.
Question: Ivo is a lawyer. Is that right?
Answer: no

"""


# A small model fills a named field better than a bare list.
@dataclass(frozen=True)
class Ideas:
    ideas: list[str]


@cognitive_step
async def external_dialog(mind: Mind, instructions: str = "", verb: str = "said") -> Thought[str]:
    """Say something aloud."""
    text = await mind.say(
        f"You are {mind.name}. Give only the words that you say next.{_aim(instructions)}"
    )
    return Thought(text, _note(mind, f'{verb}: "{text}"'))


@cognitive_step
async def internal_monologue(
    mind: Mind, instructions: str = "", verb: str = "thought"
) -> Thought[str]:
    """Think something that nobody hears."""
    text = await mind.say(
        f"You are {mind.name}. Give only your next private thought, in a sentence or two."
        f"{_aim(instructions)}"
    )
    return Thought(text, _note(mind, f'{verb}: "{text}"'))


@cognitive_step
async def decision(mind: Mind, description: str, choices: Iterable[T]) -> Thought[T]:
    """Pick one of a list, or a member of an enum. The value is the choice itself."""
    options = [] if isinstance(choices, str) else list(choices)
    labels = [_label(option) for option in options]
    if not labels:
        raise UsageError(f'A decision needs choices, such as ["go", "stay"], not {brief(choices)}.')
    lead = f"{mind.name} decides: {description}\nOptions: {', '.join(labels)}\nBest option:"
    probabilities = await mind.choose(lead, labels, examples=_DECISIONS)
    best = probabilities.best
    choice = options[labels.index(best)]
    return Thought(choice, _note(mind, f'decided: "{best}"'), probabilities)


@cognitive_step
async def mental_query(mind: Mind, statement: str) -> Thought[bool]:
    """Judge a statement, or answer a yes-or-no question."""
    question = statement.strip()
    if not question.endswith("?"):
        question = f"{question.rstrip('.')}. Is that right?"
    lead = f"Question: {question}\nAnswer:"
    probabilities = await mind.choose(lead, ("yes", "no"), examples=_QUERIES)
    verdict = probabilities.best == "yes"
    return Thought(
        verdict, _note(mind, f'judged: "{statement}" is {str(verdict).lower()}'), probabilities
    )


@cognitive_step
async def brainstorm(mind: Mind, description: str) -> Thought[list[str]]:
    """List ideas."""
    found = await mind.fill(
        f"Brainstorm: {description}\nGive three to five different ideas.", Ideas
    )
    ideas = list(dict.fromkeys(" ".join(idea.split()) for idea in found.ideas if idea.strip()))
    return Thought(ideas, _note(mind, "\n".join(["brainstormed:", *ideas])))


@cognitive_step
async def query_memory(mind: Mind, question: str) -> Thought[str]:
    """Answer a question from what the memory holds."""
    answer = await mind.say(f"Answer briefly, using only the conversation above: {question}")
    return Thought(answer, _note(mind, f'recalled: "{question}" The answer: "{answer}"'))


@cognitive_step
async def summarize(mind: Mind, extra: str = "") -> Thought[str]:
    """Sum the memory up. Nothing is removed; `compact` does that."""
    text = await mind.say(
        "Summarize the conversation above in one short paragraph. Keep names, numbers and"
        f" whatever was agreed.{_aim(extra)}"
    )
    return Thought(text, _note(mind, f'summarized: "{text}"'))


@overload
def instruction(command: Command) -> CognitiveStep[str]: ...
@overload
def instruction(command: Command, returns: type[T]) -> CognitiveStep[T]: ...
@cognitive_step
async def instruction(mind: Mind, command: Command, returns: Any = None) -> Thought[Any]:
    """Send a command of your own. The reply is stored as it came, or as JSON if it is typed."""
    from pydantic_core import to_json

    text = command if isinstance(command, str) else command(mind.step)
    value = await (mind.write(text) if returns is None else mind.fill(text, returns))
    return Thought(value, Entry("assistant", value if returns is None else to_json(value).decode()))


def _aim(instructions: str) -> str:
    return f"\nYour aim: {instructions}" if instructions else ""


def _note(mind: Mind, text: str) -> Entry:
    return Entry("assistant", f"{mind.name} {text}")


def _label(choice: object) -> str:
    if isinstance(choice, enum.Enum):
        return choice.value if isinstance(choice.value, str) else choice.name
    return str(getattr(choice, "__name__", choice))
