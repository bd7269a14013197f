"""OpenAI's chat completions, and servers that speak the same protocol."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ice.errors import ModelError
from ice.models._protocol import Completion, Scores, Usage
from ice.models._top_logprobs import Position, weigh
from ice.utils import in_daemon_thread, shorten

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion

_OPENAI_URL = "https://api.openai.com/v1"
_TOP_LOGPROBS = 5
_CONTINUE = "The user sends the start of a text. Write only what comes next, repeating none of it."


class OpenAIModel:
    concurrency = 16

    def __init__(self, name: str, url: str | None, key: str | None) -> None:
        self._name = name
        self._url = url or _OPENAI_URL
        self._key = key

    async def identity(self) -> str:
        return f"{self._url} {self._name}"

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        reply = await self._ask(
            _CONTINUE, prompt, max_completion_tokens=max_tokens, temperature=temperature, seed=seed
        )
        choice = reply.choices[0]
        text = choice.message.content or ""
        return Completion(text, choice.finish_reason == "length", self._usage(reply))

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        listed = "\n".join(choice.strip() for choice in choices)
        reply = await self._ask(
            f"{_CONTINUE} It must be exactly one of these lines:\n{listed}",
            prompt,
            max_completion_tokens=16 + max(len(choice.encode()) for choice in choices),
            logprobs=True,
            top_logprobs=_TOP_LOGPROBS,
        )
        logprobs = reply.choices[0].logprobs
        if not (logprobs and logprobs.content):
            raise ModelError(
                f"{self._name} sent no log-probabilities. Choose another with --model.", fatal=True
            )
        positions = [
            Position(
                _bytes(at),
                {_bytes(top): top.logprob for top in at.top_logprobs} | {_bytes(at): at.logprob},
            )
            for at in logprobs.content
        ]
        weights = weigh(positions, choices)
        coverage = min(sum(weight or 0.0 for weight in weights), 1.0)
        return Scores(weights, "top_logprobs", coverage, self._usage(reply))

    async def _ask(self, instruction: str, prompt: str, **options: Any) -> "ChatCompletion":
        if self._key is None and self._url == _OPENAI_URL:
            raise ModelError(
                "Set OPENAI_API_KEY, or use --model local, which needs no key.", fatal=True
            )
        await in_daemon_thread(lambda: __import__("openai"))  # It takes most of a second.
        import openai

        if self._url == _OPENAI_URL:
            options["reasoning_effort"] = "none"  # Log-probabilities come only without thinking.
        try:
            async with openai.AsyncOpenAI(
                base_url=self._url, api_key=self._key or "none"
            ) as client:
                reply: ChatCompletion = await client.chat.completions.create(
                    model=self._name,
                    messages=[
                        {"role": "system", "content": instruction},
                        {"role": "user", "content": str(prompt)},
                    ],
                    **options,
                )
        except openai.AuthenticationError:
            raise ModelError(
                f"{self._url} refused the key. Check OPENAI_API_KEY.", fatal=True
            ) from None
        except openai.NotFoundError:
            raise ModelError(
                f"{self._url} has no model {self._name!r}. Change --model or ICE_MODEL.", fatal=True
            ) from None
        except openai.APIError as error:
            raise ModelError(f"{self._url} failed: {shorten(error.message, 300)}") from None
        if not getattr(reply, "choices", None):
            raise ModelError(f"{self._url} sent no completion. Check OPENAI_BASE_URL.")
        return reply

    def _usage(self, reply: "ChatCompletion") -> Usage:
        usage = reply.usage
        tokens = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
        return Usage(f"openai:{reply.model or self._name}", *tokens)


def _bytes(token: Any) -> bytes:
    return bytes(token.bytes) if token.bytes else str(token.token).encode()
