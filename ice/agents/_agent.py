"""Each of an agent's methods is one effect. The mode decides who answers it."""

import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from ice import settings
from ice._models import Chat, Message, Model, ToolCall, load_embedder, load_model
from ice._values import Plain, as_text
from ice.agents import _machine, _people, _task
from ice.agents._checks import check_messages, check_sampling, check_text, check_tools
from ice.agents._names import embedding_model, resolve
from ice.agents._probabilities import Probabilities, check_choices, from_stored
from ice.agents._reply import Reply, Shape
from ice.agents._script import script
from ice.agents._task import Task
from ice.agents._terminal import in_line
from ice.agents._tuned import Tuned
from ice.errors import ModelError, UsageError
from ice.trace import Effect, Outcome, perform

MAX_LETTERED_CHOICES = 26

PROMPTS_VERSION = 3
"""Part of the cache's key. Raise it on any change to how a request is put to a model, or read."""


class Agent:
    """Asks the model named here or, by default, the one in the settings at the time of asking.

    `default` is what a person is offered.
    """

    def __init__(self, model: str | None = None) -> None:
        self._model = model

    def __repr__(self) -> str:
        return f"Agent({self._model!r})"

    @property
    def native_tools(self) -> bool:
        """Whether `chat` takes tools. Finding out needs no key, and loads no model."""
        mode, name = resolve(self._model)
        return mode != "human" and load_model(name).native_tools

    async def complete(
        self,
        *,
        prompt: str,
        stop: str | Sequence[str] | None = None,
        max_tokens: int = 256,
        temperature: float = 0.0,
        default: str = "",
    ) -> str:
        """Continue `prompt`, up to but without `stop`, and strip the result.

        Above temperature 0, each repeat of a request is a new sample.
        """
        check_text(prompt)
        check_sampling(max_tokens, temperature)
        request: dict[str, Any] = {
            "prompt": prompt,
            "stop": [text for text in ([stop] if isinstance(stop, str) else stop or ()) if text],
            "max_tokens": max_tokens,
            "temperature": float(temperature),
        }
        text: str = await self._ask(
            Agent.complete,
            request,
            functools.partial(_machine.complete, **request),
            functools.partial(_people.complete, prompt=prompt, default=default),
        )
        return text

    async def classify(
        self,
        *,
        prompt: str,
        choices: Sequence[str],
        orders: int = 1,
        default: str | None = None,
    ) -> tuple[Probabilities, str | None]:
        """Return the probability that each choice continues `prompt`, and any explanation.

        With `orders` above 1, the choices are listed under letters in that many orders, and the
        results averaged.
        """
        check_text(prompt)
        choices = check_choices(choices)
        if orders < 1 or (orders > 1 and len(choices) > MAX_LETTERED_CHOICES):
            raise UsageError(f"orders must be 1, or more for up to {MAX_LETTERED_CHOICES} choices.")
        request: dict[str, Any] = {"prompt": prompt, "choices": choices}
        if orders > 1:
            request["orders"] = min(orders, len(choices))
        result = await self._ask(
            Agent.classify,
            request,
            functools.partial(_machine.classify, **request),
            functools.partial(_people.classify, prompt=prompt, choices=choices, default=default),
        )
        return from_stored(result), result["explanation"]

    async def chat(
        self,
        *,
        messages: Sequence[Message],
        returns: Any = None,
        tools: Sequence[Mapping[str, Any]] = (),
        on_text: Callable[[str], object] | None = None,
        max_tokens: int = 512,
        temperature: float = 0.0,
    ) -> Reply:
        """Reply to a conversation, given as OpenAI's messages.

        `returns` is a type or a JSON schema that the reply's `value` is held to. `on_text` gets
        the text as it is written; or in one piece, if it must first be checked or is not new.
        """
        check_sampling(max_tokens, temperature)
        messages, tools = check_messages(messages), check_tools(tools)
        shape = None if returns is None else Shape(returns)
        schema = shape.schema if shape else None
        live = on_text and not shape and resolve(self._model)[0] == "machine"
        streamed, thinking = False, settings.current().thinking

        def stream(chunk: str) -> None:
            nonlocal streamed
            streamed = True
            if on_text:
                on_text(chunk)

        def ask(model: Model, seed: int) -> Awaitable[Outcome]:
            listener = stream if live else None
            chat = Chat(messages, max_tokens, temperature, seed, schema, tools, listener, thinking)
            return _machine.chat(model, chat, shape)

        request = {
            "messages": messages,
            "returns": schema,
            "tools": tools,
            "max_tokens": max_tokens,
            "temperature": float(temperature),
        }
        if thinking:
            request["thinking"] = True
        person = functools.partial(_people.chat, messages=messages, shape=shape)
        reply = _reply(await self._ask(Agent.chat, request, ask, person), shape)
        if reply.text and not streamed:
            stream(reply.text)
        return reply

    async def embed(self, *, texts: Sequence[str]) -> list[list[float]]:
        """Return a vector of length 1 for each text. No person can, so a model always does."""
        if isinstance(texts, str):
            raise UsageError("embed needs a list of texts. Put a single one in brackets.")
        if not (texts := list(texts)):
            return []
        for text in texts:
            check_text(text, "text to embed")
        name = "fake" if script.get() else embedding_model(self._model)
        request = {"texts": texts}
        effect = Effect(
            kind="model",
            function=Agent.embed,
            request=request,
            execute=lambda seed: _machine.embed(load_embedder(name), texts),
            provider=name,
            identity=lambda: load_embedder(name).identity(),
        )
        obtain = _approved if resolve(self._model)[0] == "approval" else perform
        vectors: list[list[float]] = await obtain(effect)
        return vectors

    async def predict(self, *, context: str, default: str = "") -> dict[str, float]:
        """Return the likeliest tokens to follow `context`, best first, with their probabilities."""
        check_text(context, "context")
        tokens: dict[str, float] = await self._ask(
            Agent.predict,
            {"context": context},
            functools.partial(_machine.predict, context=context),
            functools.partial(_people.predict, context=context, default=default),
        )
        return tokens

    async def relevance(
        self, *, context: str, question: str, default: float | None = None
    ) -> float:
        """Return the probability that `context` helps to answer `question`."""
        check_text(context, "context")
        check_text(question, "question")
        request: dict[str, Any] = {"context": context, "question": question}
        probability: float = await self._ask(
            Agent.relevance,
            request,
            functools.partial(_machine.relevance, **request),
            functools.partial(_people.relevance, **request, default=default),
        )
        return probability

    async def _ask(
        self,
        method: Callable[..., Any],
        request: Mapping[str, Any],
        machine: Callable[[Model, int], Awaitable[Outcome]],
        person: Callable[[Plain], Awaitable[Plain]],
        step: str | None = None,
        tuned: Tuned | None = None,
    ) -> Plain:
        mode, name = resolve(self._model)
        effect = functools.partial(Effect, kind="model", function=method, request=request)
        if written := script.get():
            asking = step or written.name_here()

            async def of_script(seed: int) -> Outcome:
                return Outcome(await written.result(asking, method.__name__, request), "scripted")

            return await perform(effect(execute=of_script, provider=name))

        async def identity() -> str:
            return f"{await load_model(name).identity()} {PROMPTS_VERSION}"

        tuned = tuned or (None if mode == "human" else Tuned(name, method.__name__, request))
        # The model is looked up only inside the effect, so that a replay needs none.
        of_model = effect(
            execute=lambda seed: machine(load_model(name), seed),
            provider=name,
            identity=identity,
            sampled=request.get("temperature", 0) > 0,
            adjust=tuned.adjust if tuned else None,
        )
        if mode == "machine":
            return await perform(of_model)
        if mode == "approval":
            return await _approved(of_model)

        async def of_person(seed: int) -> Outcome:
            with in_line():
                draft = await perform(of_model) if mode == "augmented" else None
                return Outcome(await person(draft), model="human")

        who = "human" if mode == "human" else f"human after {name}"
        return await perform(effect(execute=of_person, provider=who))


async def answer_task(agent: Agent, task: Task) -> Any:
    """Return a step's plain value or, if it has choices, their `Probabilities`."""
    check_sampling(task.max_tokens, task.temperature)
    check_text(as_text(task.inputs), "input of a step")
    method = _task.classify if task.choices else _task.write
    (mode, model), tuned = resolve(agent._model), None
    if mode != "human" and not script.get():
        tuned = Tuned(model, method.__name__, task.request, task.name)
        task = tuned.task(task)
    machine, person = functools.partial(method, task=task), functools.partial(_people.do, task=task)
    result = await agent._ask(method, task.request, machine, person, task.name, tuned)
    return from_stored(result) if task.choices else result


async def _approved(effect: Effect) -> Plain:
    with in_line():
        result = await perform(effect)
        await _people.approve(_people.describe(effect.request, result))
    return result


def _reply(result: Plain, shape: Shape | None) -> Reply:
    # A fork may give the text alone.
    result = {"text": result} if isinstance(result, str) else result
    text, value = result.get("text", ""), None
    calls = tuple(ToolCall(**call) for call in result.get("tool_calls", ()))
    if shape and not calls:
        try:
            value = shape.build(result["value"] if "value" in result else shape.read(text))
        except ValueError as error:
            raise ModelError(
                f"A stored reply does not fit the type: {error}. If the type's checks have"
                " changed, ask again with --no-cache."
            ) from None
    return Reply(text, value, calls, result.get("truncated", False))
