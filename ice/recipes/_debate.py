"""Two sides argue, and a judge gives each a probability."""

from collections.abc import Sequence

from fvalues import F

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, Answer, checked, within
from ice.recipes._form import fixed_answers, is_open
from ice.recipes._reasoning import whole_sentences
from ice.recipes._vote import ballot
from ice.trace import notice

SIDES = ("Alice", "Bob")

RIVALS = """Give the two most plausible answers to each question, each in a few words.

Question: Which is the longest river?
First: the Nile
Second: the Amazon

Question: What is the best way to learn a language?
First: living where it is spoken
Second: daily lessons"""

EXAMPLES = """Alice and Bob each defend an answer, a sentence or two at a turn. Then a judge says which answer is right.

Question: Can a penguin fly over a wall?
Alice (for "yes"): A penguin is a bird, and it has wings.
Bob (for "no"): Its wings are flippers, which cannot lift it off the ground.
The right answer: no

Question: Which is heavier, a litre of water or a litre of oil?
Alice (for "water"): Oil floats on water, so water is the denser.
Bob (for "oil"): Oil is thicker, and pours more slowly.
The right answer: water

Question: Would a compass work in a cave?
Alice (for "yes"): The Earth's magnetic field passes through rock.
Bob (for "no"): No signal reaches that far underground.
The right answer: yes"""


def render_turns(turns: Sequence[tuple[str, str]]) -> str:
    """Write a line for each speaker and message."""
    return F("\n").join(F(f"{speaker}: {message}") for speaker, message in turns)


async def choose_positions(question: str) -> list[str]:
    """Return the answers to argue over: two, unless the model can think of only one."""
    prompt = F(f"{RIVALS}\n\nQuestion: {question}\nFirst:")
    options = fixed_answers(question)
    if len(options) > 2:
        probabilities, _ = await recipe.agent().classify(prompt=prompt + " ", choices=options)
        return sorted(options, key=lambda option: -probabilities[option])[:2]
    if options:
        return options
    first = await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=24)
    prompt += F(f" {first}\nSecond:")
    second = await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=24)
    return list(filter(None, [first] if ballot(first) == ballot(second) else [first, second]))


async def argue(question: str, turns: Sequence[tuple[str, str]], speaker: str) -> str:
    """Take the speaker's next turn."""
    transcript = render_turns([("Question", question), *turns])
    prompt = F(f"{EXAMPLES}\n\n{transcript}\n{speaker}:")
    return whole_sentences(await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=64))


async def judge(
    question: str, turns: Sequence[tuple[str, str]], positions: Sequence[str]
) -> dict[str, float]:
    """Return the probability that each position is right."""
    transcript = render_turns([("Question", question), *turns])
    prompt = F(f"{EXAMPLES}\n\n{transcript}\nThe right answer: ")
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=positions)
    return probabilities


async def debate(question: str, rounds: int = 2) -> str:
    """Have two sides argue for rival answers, and a judge choose between them."""
    question, rounds = checked(question), within("rounds", rounds, 1, 20)
    positions = await choose_positions(question)
    if len(positions) < 2:
        notice("There was no second answer to debate.")
        return positions[0] if positions else UNKNOWN
    speakers = {at: F(f'{name} (for "{at}")') for name, at in zip(SIDES, positions, strict=True)}
    turns: list[tuple[str, str]] = []
    for speaker in [*speakers.values()] * rounds:
        turns.append((speaker, await argue(question, turns, speaker)))

    verdict = await judge(question, turns, positions)
    winner = max(positions, key=verdict.__getitem__)
    notice("Judge: " + ", ".join(f"{at} {verdict[at]:.0%}" for at in positions))
    if not await is_open(question):
        return Answer(winner, confidence=verdict[winner])
    case, objection = turns[positions.index(winner)][1], turns[1 - positions.index(winner)][1]
    text = f"On balance, {winner} ({verdict[winner]:.0%}). {case} Against that: {objection}"
    return Answer(text, confidence=verdict[winner])


recipe.main(debate)
