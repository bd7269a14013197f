"""The shape of OpenAI's chat completions, as many servers send them, whole or streamed."""

import contextlib
import json
from collections.abc import Callable
from typing import Any

import msgspec

from ice._models._endpoint import Stream
from ice._models._protocol import Position
from ice._models._text import THOUGHT


class Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class Call(msgspec.Struct):
    id: str | None = None
    index: int | None = None
    function: Function = msgspec.field(default_factory=Function)
    extra_content: Any = None
    """Where Gemini puts the signature of its thoughts."""


class Part(msgspec.Struct):
    text: str = ""
    thinking: "str | list[Part]" = ""


class SentMessage(msgspec.Struct):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[Call] | None = None

    @property
    def text(self) -> str:
        return _text(self.content or "")

    @property
    def thoughts(self) -> str:
        parts = self.content if isinstance(self.content, list) else ()
        return self.reasoning_content or self.reasoning or "".join(_text(p.thinking) for p in parts)


class Token(msgspec.Struct):
    token: str = ""
    logprob: float | None = None
    bytes: list[int] | None = None
    top_logprobs: "list[Token] | None" = None


class Logprobs(msgspec.Struct):
    content: list[Token] | None = None


class Choice(msgspec.Struct):
    message: SentMessage | None = None
    delta: SentMessage | None = None
    text: str | None = None
    logprobs: Logprobs | None = None
    finish_reason: str | None = None

    @property
    def truncated(self) -> bool:
        return (self.finish_reason or "").lower() in ("length", "model_length", "max_tokens")

    @property
    def positions(self) -> list[Position]:
        return list(map(_position, (self.logprobs and self.logprobs.content) or ()))


class Body(msgspec.Struct):
    choices: list[Choice] | None = None
    model: str | None = None
    usage: Any = None


class Chunks(Stream):
    """Puts a stream together. `translate` brings another protocol's events into this one.

    With `hold`, text is not shown until the thinking is known to be over.
    """

    def __init__(
        self,
        on_text: Callable[[str], object] | None,
        translate: Callable[[dict[str, Any]], dict[str, Any]] = dict,
        *,
        hold: bool = False,
    ) -> None:
        super().__init__(on_text)
        self._hold, self._translate = hold, translate
        self._body, self._turn, self._ending = Body(), SentMessage(), ""
        self._calls: list[Call] = []
        self._details: list[dict[str, Any]] = []

    def add(self, event: dict[str, Any]) -> None:
        chunk = msgspec.convert(self._translate(event), Body)
        self._body = Body(None, chunk.model or self._body.model, chunk.usage or self._body.usage)
        for choice in chunk.choices or ():
            self._ending = choice.finish_reason or self._ending
            delta = choice.delta or choice.message or SentMessage()
            self._hold &= not delta.thoughts and THOUGHT not in self.answer.raw
            if self._hold:
                self.answer.raw += delta.text
            else:
                self.answer.add(delta.text)
            thinking = "reasoning_content" if delta.reasoning_content else "reasoning"
            for name, text in (("refusal", delta.refusal), (thinking, delta.thoughts)):
                if text:
                    setattr(self._turn, name, (getattr(self._turn, name) or "") + text)
            for part in delta.tool_calls or ():
                self._add_call(part)
            for detail in delta.reasoning_details or ():
                self._add_detail(detail)

    def whole(self) -> dict[str, Any] | None:
        if not self._ending:
            return None
        self.answer.finish()
        turn = msgspec.structs.replace(
            self._turn,
            content=self.answer.raw,
            tool_calls=self._calls,
            reasoning_details=self._details,
        )
        self._body.choices = [Choice(turn, finish_reason=self._ending)]
        return dict(msgspec.to_builtins(self._body))

    def _add_call(self, part: Call) -> None:
        # Some servers number every call 0, or none. There a new id, or else a name, starts one.
        call = next((c for c in reversed(self._calls) if part.index in (None, c.index)), None)
        named_again = call and call.function.name and part.function.name
        if call is None or (named_again and (part.id != call.id if part.id else _is_whole(call))):
            self._calls.append(part)
            return
        call.id = call.id or part.id
        call.extra_content = call.extra_content or part.extra_content
        call.function.name = call.function.name or part.function.name
        before, more = call.function.arguments or "", part.function.arguments or ""
        both_text = isinstance(before, str) and isinstance(more, str)
        call.function.arguments = before + more if both_text else more or before

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Join the pieces of a thought, since its signature covers the whole."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if not (last and same) or "data" in detail or last.get("signature"):
            self._details.append(dict(detail))
            return
        for name, value in detail.items():
            if value:
                last[name] = (
                    f"{last.get(name) or ''}{value}" if name in ("text", "summary") else value
                )


def arguments_of(call: Call) -> Any:
    """Return a call's arguments as data, or as the text that came if that is not JSON."""
    arguments = call.function.arguments or {}
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return json.loads(arguments)  # type: ignore[arg-type]
    return arguments


def _position(written: Token) -> Position:
    def spelling(token: Token) -> bytes:
        return bytes(n & 255 for n in token.bytes or token.token.encode(errors="replace"))

    # The written token goes first: its own figure can be a placeholder that the list corrects.
    tokens = [written, *(written.top_logprobs or ())]
    top = {spelling(t): min(t.logprob, 0.0) for t in tokens if t.logprob is not None}
    return Position(spelling(written), top)


def _is_whole(call: Call) -> bool:
    return bool(call.function.arguments) and isinstance(arguments_of(call), dict)


def _text(content: str | list[Part]) -> str:
    return content if isinstance(content, str) else "".join(part.text for part in content)
