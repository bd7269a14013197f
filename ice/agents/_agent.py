"""Each of an agent's methods is one effect."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ice import settings
from ice.agents._probabilities import Probabilities, check_choices, coverage_warning, normalise
from ice.errors import UsageError
from ice.models import Model, Usage, load_model
from ice.trace import Effect, Outcome, perform
from ice.values import Plain


class Agent:
    """Asks the model named here or, by default, the one in the settings at the time of asking."""

    def __init__(self, model: str | None = None) -> None:
        self._model = model

    def __repr__(self) -> str:
        return f"Agent({self._model!r})"

    async def complete(
        self,
        *,
        prompt: str,
        stop: str | Sequence[str] | None = None,
        max_tokens: int = 256,
        temperature: float = 0.0,
        default: str = "",
        verbose: bool = False,
    ) -> str:
        """Continue `prompt`, up to but without `stop`, and strip the result.

        Above temperature 0, each repeat of a request is a new sample. `default` and `verbose` are
        ICE's, and make no difference to a model.
        """
        _check_prompt(prompt)
        if max_tokens < 1 or temperature < 0:
            raise UsageError("max_tokens must be at least 1, and temperature at least 0.")
        stops = [text for text in ([stop] if isinstance(stop, str) else stop or ()) if text]

        async def ask(model: Model, seed: int) -> Outcome:
            reply = await model.complete(
                prompt, stop=stops, max_tokens=max_tokens, temperature=temperature, seed=seed
            )
            ends = [reply.text.index(text) for text in stops if text in reply.text]
            fields = {"truncated": True} if reply.truncated and not ends else {}
            return _outcome(
                reply.text[: min(ends, default=None)].strip(), reply.usage, fields=fields
            )

        request = {
            "prompt": prompt,
            "stop": stops,
            "max_tokens": max_tokens,
            "temperature": float(temperature),
        }
        text: str = await self._perform(Agent.complete, request, ask, sampled=temperature > 0)
        return text

    async def classify(
        self,
        *,
        prompt: str,
        choices: Sequence[str],
        default: str | None = None,
        verbose: bool = False,
    ) -> tuple[Probabilities, str | None]:
        """Return the probability that each choice continues `prompt`, and any explanation."""
        _check_prompt(prompt)
        choices = check_choices(choices)

        async def ask(model: Model, seed: int) -> Outcome:
            scores = await model.score(prompt, choices, seed=seed)
            warning = coverage_warning(scores.coverage)
            return _outcome(normalise(choices, scores), scores.usage, warning=warning)

        result = await self._perform(Agent.classify, {"prompt": prompt, "choices": choices}, ask)
        details = {name: result[name] for name in ("method", "coverage", "unseen")}
        return Probabilities(result["probabilities"], **details), result["explanation"]

    async def _perform(
        self,
        method: Callable[..., Any],
        request: dict[str, Any],
        ask: Callable[[Model, int], Awaitable[Outcome]],
        *,
        sampled: bool = False,
    ) -> Plain:
        # The model is looked up only inside the effect, so that a replay needs none.
        name = self._model or settings.current().model
        return await perform(
            Effect(
                kind="model",
                function=method,
                request=request,
                execute=lambda seed: ask(load_model(name), seed),
                provider=name,
                identity=lambda: load_model(name).identity(),
                sampled=sampled,
            )
        )


def _check_prompt(prompt: str) -> None:
    if not isinstance(prompt, str) or not prompt.strip():
        raise UsageError(f"The prompt must be some text, but it is {prompt!r}.")
    try:
        prompt.encode()
    except UnicodeEncodeError as error:
        raise UsageError(
            f"The prompt holds a broken character at {error.start}. Give its text as UTF-8."
        ) from None


def _outcome(result: Plain, usage: Usage, **details: Any) -> Outcome:
    return Outcome(result, **vars(usage), **details)
