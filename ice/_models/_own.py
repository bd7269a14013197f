"""A model of the user's own, made of one or two async functions."""

import secrets
from collections.abc import Awaitable, Callable, Sequence

from ice._models._choices import Menu
from ice._models._protocol import Chat, Completion, Message, Prediction, Scores, Usage
from ice._models._registry import OWN_MODELS
from ice._models._schemas import with_schema
from ice._models._text import text_of
from ice.errors import ModelError, UsageError

Reply = Callable[[list[Message]], Awaitable[str]]
Weigh = Callable[[list[Message], list[str]], Awaitable[Sequence[float]]]


def register_model(
    name: str, reply: Reply, *, weigh: Weigh | None = None, version: str | None = None
) -> None:
    """Make `name` a model for the `model` setting, in this process.

    Args:
        reply: Returns the next turn's text, given OpenAI's messages.
        weigh: Returns a weight for each choice as the next turn. Without it, `classify` asks
            `reply`, and gives all the probability to the choice that it names.
        version: Lets later processes use its cached replies. Change it when the model changes.
    """
    if not name.strip() or ":" in name or name.lower() in ("local", "fake"):
        raise UsageError(f"A model cannot be named {name!r}. Use a new word with no colon.")
    OWN_MODELS[name] = _OwnModel(name, reply, weigh, version or secrets.token_hex(8))


class _OwnModel:
    concurrency = 8
    native_tools = False

    def __init__(self, name: str, reply: Reply, weigh: Weigh | None, version: str) -> None:
        self._name, self._reply, self._weigh, self._version = name, reply, weigh, version

    async def identity(self) -> str:
        return f"{self._name} {self._version}"

    async def follows_instructions(self) -> bool:
        return True

    async def chat(self, request: Chat) -> Completion:
        messages = with_schema(request.messages, request.schema)
        text = await self._reply(messages)
        if not isinstance(text, str):
            raise ModelError(f"{self._name} returned {text!r}. Return a string.", fatal=True)
        return Completion(text.strip(), False, self._usage(messages, text))

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        return await self.chat(Chat(_asking(prompt), max_tokens, temperature, seed))

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        if self._weigh is None:
            menu = Menu(choices, labelled=False)
            reply = await self.chat(Chat([*messages, *_asking(menu.instruction)], 64, 0, seed))
            named = menu.match(reply.text)
            weights = [1.0 if index == named else None for index in range(len(choices))]
            return Scores(weights, "sampled", None, reply.usage)
        given = list(await self._weigh(list(messages), [choice.strip() for choice in choices]))
        if len(given) != len(choices) or min(given) < 0:
            raise ModelError(
                f"{self._name} returned {given!r}. Return a weight from 0 up for each choice.",
                fatal=True,
            )
        return Scores(given, "exact", None, self._usage(messages, ""))

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        return await self.choose(_asking(prompt), choices, seed=seed)

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        reply = await self.chat(Chat(_asking(prompt), 16, 0, seed))
        return Prediction([(word, 1.0) for word in reply.text.split()[:1]], "sampled", reply.usage)

    def _usage(self, messages: Sequence[Message], reply: str) -> Usage:
        """Guess a token for four characters, so that a budget on tokens still ends."""
        return Usage(self._name, sum(len(text_of(m)) for m in messages) // 4, len(reply) // 4 + 1)


def _asking(text: str) -> list[Message]:
    return [{"role": "user", "content": str(text)}]
