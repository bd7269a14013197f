"""The loop: ask the model, run the tools that it asks for, and repeat until it answers."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ice._async import together
from ice._models import NoToolCallsError
from ice._text import shorten
from ice._values import known_keys, redact, scrub
from ice.agents import Reply, ToolCall
from ice.errors import IceError, UsageError
from ice.recipe import recipe
from ice.tools._choosing import ToolUse, choose_tool, with_results, write_arguments
from ice.tools._context import Source
from ice.tools._offer import offer
from ice.tools._running import ToolError
from ice.tools._scope import Message, Scope, apart, current_scope, depth
from ice.tools._signature import to_plain, to_text
from ice.tools._tool import AnyTool
from ice.trace import add_fields, notice

MAX_DEPTH = 3
MAX_RESULT = 16_000
MAX_PLAIN_HISTORY = 6_000
"""Characters of history for a model with no native tools, whose context is usually short."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class PromptOptions:
    """How to ask."""

    model: str | None = None
    system: str | None = None
    max_rounds: int = 8
    max_tokens: int = 512
    temperature: float = 0.0
    on_text: Callable[[str], None] | None = None


async def converse(
    prompt: str,
    granted: Sequence[Source],
    arguments: Mapping[str, Any],
    returns: Any,
    options: PromptOptions,
) -> Any:
    """Take one turn. The history changes only once it has ended well."""
    if not isinstance(prompt, str) or not prompt.strip():
        raise UsageError(f"The prompt must be some text, but it is {prompt!r}.")
    context = current_scope() or Scope()
    history = list(context.history)
    if granted and depth.get() >= MAX_DEPTH:
        notice(f"Tools are nested {MAX_DEPTH} deep, so this prompt is offered none.")
        granted = []
    prompts = [message["content"] for message in history if message["role"] == "user"]
    tools = await offer(granted, arguments, [*prompts, prompt])
    if tools:
        add_fields(tools=list(tools))
    turn = _Turn(prompt, history, tools, returns, options)
    value = await turn.take()
    text = value if returns is None else to_text(to_plain(value))
    context.history += [*turn.messages, {"role": "assistant", "content": text}]
    return value


class _Turn:
    def __init__(
        self,
        prompt: str,
        history: list[Message],
        tools: dict[str, AnyTool],
        returns: Any,
        options: PromptOptions,
    ) -> None:
        self._prompt, self._history, self._tools = prompt, history, tools
        self._returns, self._options = returns, options
        self._agent = recipe.agent(options.model)
        self._system = [{"role": "system", "content": options.system}] if options.system else []
        self._steps: list[ToolUse] = []
        self.messages: list[Message] = [{"role": "user", "content": prompt}]

    async def take(self) -> Any:
        native = self._agent.native_tools
        for _ in range(self._options.max_rounds if self._tools else 0):
            reply = await self._ask_natively() if native else None
            if reply and not reply.tool_calls:
                return self._value(reply)
            native = reply is not None
            if not (reply := reply or await self._choose()):
                break
            await self._run(reply)
        else:
            if self._tools:
                notice(
                    f"Stopped calling tools after {self._options.max_rounds} rounds. For more,"
                    " raise max_rounds.",
                    warning=True,
                )
        request = {"role": "user", "content": with_results(self._prompt, self._steps)}
        return self._value(await self._chat([*self._plain_history(), request], []))

    async def _ask_natively(self) -> Reply | None:
        offered = [_declaration(name, each) for name, each in self._tools.items()]
        try:
            return await self._chat([*self._history, *self.messages], offered)
        except NoToolCallsError:
            return None

    async def _chat(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        return await self._agent.chat(
            messages=[*self._system, *messages],
            returns=self._returns,
            tools=tools,
            on_text=self._options.on_text,
            max_tokens=self._options.max_tokens,
            temperature=self._options.temperature,
        )

    def _value(self, reply: Reply) -> Any:
        if reply.truncated and self._returns is None:
            notice(f"The reply was cut at {self._options.max_tokens} tokens.", warning=True)
        return reply.text if self._returns is None else reply.value

    async def _choose(self) -> Reply | None:
        before = self._plain_history()[-2:]
        earlier = before[0]["content"] if before else ""
        name = await choose_tool(self._agent, self._prompt, self._tools, self._steps, earlier)
        if name is None:
            return None
        request, turns = with_results(self._prompt, self._steps), [*self._system, *before]
        arguments = await write_arguments(self._agent, self._tools[name], request, turns)
        if any((step.name, step.arguments) == (name, arguments) for step in self._steps):
            return None  # The model is going round in circles.
        call = ToolCall(f"call_{len(self._history) + len(self.messages)}", name, arguments)
        return Reply("", tool_calls=(call,))

    async def _run(self, reply: Reply) -> None:
        asked = reply.tool_calls
        for step in asked:
            if step.name not in self._tools:
                raise ToolError(
                    f"The model asked for the tool {step.name!r}, but was offered only:"
                    f" {', '.join(self._tools)}. Grant that tool, or ask again."
                )
        results = await together(map(self._result, asked))
        self.messages.append(reply.message)
        for step, result in zip(asked, results, strict=True):
            self._steps.append(ToolUse(step.name, step.arguments, result))
            self.messages.append({"role": "tool", "tool_call_id": step.id, "content": result})

    async def _result(self, step: ToolCall) -> str:
        text: str
        try:
            if not isinstance(step.arguments, Mapping):
                raise ToolError(
                    f"Bad arguments for {step.name}: they must be a JSON object, not"
                    f" {shorten(str(step.arguments), 200)}"
                )
            with apart():
                text = redact(to_text(await self._tools[step.name].call(step.arguments)))
        except IceError as error:
            if error.fatal:
                raise
            known_keys()  # An HTTP error quotes its address, and so perhaps another service's key.
            said = scrub(str(error))
            text = f"Error: {said}"
            notice(f"The model is told: {shorten(said, 200)}")
        if len(text) > MAX_RESULT:
            return f"{text[:MAX_RESULT]} [cut: {len(text) - MAX_RESULT:,} more characters]"
        return text

    def _plain_history(self) -> list[Message]:
        """Return earlier prompts and answers, without the calls between them."""
        said = [m for m in self._history if m["role"] != "tool" and not m.get("tool_calls")]
        if self._agent.native_tools:
            return said
        start, room = len(said), MAX_PLAIN_HISTORY
        for position in reversed(range(len(said))):
            if (room := room - len(said[position]["content"])) < 0:
                break
            if said[position]["role"] == "user":
                start = position
        return said[start:]


def _declaration(name: str, offered: AnyTool) -> dict[str, Any]:
    parameters = offered.parameters or {"type": "object", "properties": {}}
    return {"name": name, "description": offered.description, "parameters": parameters}
