"""Probabilities from a chat API: by its likeliest tokens or, failing that, by sampling replies."""

import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence

from ice._async import together
from ice._models._choices import Menu, needs_labels
from ice._models._profiles import Profile
from ice._models._protocol import NO_USAGE, Chat, Completion, Message, Prediction, Scores
from ice._models._top_logprobs import hides_a_choice
from ice.trace import add_fields

SAMPLES = 10

logger = logging.getLogger("ice")
_warned: set[str] = set()


Ask = Callable[[Chat, bool], Coroutine[None, None, Completion]]
"""Makes a request, with log-probabilities or without. Its reply starts where the answer does."""


async def weigh_choices(
    ask: Ask,
    profile: Profile,
    turns: Callable[[Menu], Sequence[Message]],
    choices: Sequence[str],
    seed: int,
) -> Scores:
    """Weigh each choice as the reply to `turns`, which puts a menu of them to the model."""
    menu, usage = Menu(choices, labelled=needs_labels(choices)), NO_USAGE
    while profile.top_logprobs:
        said = await ask(Chat(turns(menu), menu.tokens, 1, seed), True)
        usage += said.usage
        weights = menu.weigh(said.positions)
        if not menu.labelled and hides_a_choice(said.positions, choices, weights):
            menu = Menu(choices, labelled=True)
        elif total := sum(weight or 0.0 for weight in weights):
            return Scores(weights, "top_logprobs", min(total, 1.0), usage)
        else:
            _say_sampling(said)
            break

    menu = Menu(choices, labelled=menu.labelled and profile.top_logprobs > 0)
    samples = await _sample(ask, turns(menu), menu.tokens, seed)
    counts = Counter(menu.match(said.text) for said in samples)
    if counts[None] == SAMPLES:
        add_fields(replies=[said.text for said in samples])
    return Scores(
        [counts[index] / SAMPLES or None for index in range(len(choices))],
        "sampled",
        1 - counts[None] / SAMPLES,
        sum((said.usage for said in samples), usage),
    )


async def first_tokens(
    ask: Ask, profile: Profile, turns: Sequence[Message], seed: int
) -> Prediction:
    """Find what the reply to `turns` is likely to start with."""
    usage = NO_USAGE
    if profile.top_logprobs:
        said = await ask(Chat(turns, 16, 1, seed), True)
        usage = said.usage
        if said.positions:
            return Prediction(said.positions[0].likeliest, "top_logprobs", usage)
        _say_sampling(said)
    samples = await _sample(ask, turns, 16, seed)
    words = Counter(word for said in samples for word in said.text.split()[:1])
    usage = sum((said.usage for said in samples), usage)
    return Prediction([(word, n / SAMPLES) for word, n in words.items()], "sampled", usage)


async def _sample(ask: Ask, turns: Sequence[Message], tokens: int, seed: int) -> list[Completion]:
    requests = [Chat(turns, tokens, 1, seed + number) for number in range(SAMPLES)]
    # One goes first, so that a refusal is met once and not ten times.
    first = await ask(requests[0], False)
    return [first, *await together(ask(request, False) for request in requests[1:])]


def _say_sampling(said: Completion) -> None:
    lack = "no choice among its likeliest tokens" if said.positions else "no log-probabilities"
    add_fields(sampled_because=f"The model sent {lack}.")
    if said.usage.model not in _warned:
        _warned.add(said.usage.model)
        logger.warning("%s sent %s, so %d replies are sampled.", said.usage.model, lack, SAMPLES)
