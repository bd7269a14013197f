"""One request of a traced client: its effect, and the HTTP response that the SDK is handed back.

The SDK sends the request, with its own retries, and parses the response, live or replayed. So its
types, helpers and errors are its own. Only the reply's JSON is stored, never a header.
"""

import contextlib
import copy
import datetime
import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import httpx2

from ice._models import known_cost, listed_cost, tokens_of
from ice._values import Plain, dumps
from ice.clients._apis import CHAT, Api, usage_of
from ice.errors import IceError, UsageError
from ice.trace import Effect, Outcome

_RAW = "x-stainless-raw-response"
_OF_THE_BODY = ("content-length", "content-encoding", "transfer-encoding")


class StatusError(IceError):
    """A server's refusal, as it is stored: its status, then its body."""


class Exchange:
    """`sdk` is `openai` or `anthropic`. The arguments after its `request` are those of the call."""

    def __init__(
        self,
        sdk: str,
        api: Api,
        client: Any,
        request: Callable[..., Any],
        cast_to: Any,
        options: Any,
        how: dict[str, Any],
    ) -> None:
        self._sdk, self._api, self._client, self._how = sdk, api, client, how
        self._cast_to = client._maybe_override_cast_to(cast_to, options)
        self._request, self._options = request, options
        self._body = _given({**(options.json_data or {}), **(options.extra_json or {})})
        self._headers = _given(options.headers or {})
        self.live: Any = None
        """The server's response, unless this is a replay."""
        self._unread = b""
        self._events: list[Plain] = []
        self.streams = bool(how.get("stream"))
        self.closed = False
        """Set when the caller wants no more of the stream."""
        # A chat's stream counts tokens only if asked. The caller does not see what it didn't ask.
        self._adds_usage = self.streams and api is CHAT and "stream_options" not in self._body

    def effect(self, fetch: Callable[[], Awaitable[None]]) -> Effect:
        """Return the effect. `fetch` sends the request, and gives this the response."""

        async def execute(seed: int) -> Outcome:
            try:
                try:
                    await fetch()
                except Exception as error:
                    if not (self._adds_usage and "stream_options" in str(error)):
                        raise
                    self._adds_usage = False
                    await fetch()
            except Exception as error:
                if not isinstance(status := getattr(error, "status_code", None), int):
                    raise
                body = dumps(getattr(error, "body", None))
                with contextlib.suppress(Exception):  # It may not have been read.
                    body = vars(error)["response"].text
                raise StatusError(f"{status} {body}", fatal=status in (401, 403)) from error
            finally:
                self.closed = True
            return await self._outcome()

        return Effect(
            kind="model",
            function=self._api,
            request=self._body,
            execute=execute,
            provider=self._sdk,
        )

    def send(self) -> Any:
        """Have the SDK send the request, and give the HTTP response itself."""
        options = copy.copy(self._options)
        options.headers = {k: v for k, v in (options.headers or {}).items() if k.lower() != _RAW}
        if self._adds_usage:
            options.json_data = {**options.json_data, "stream_options": {"include_usage": True}}
        return self._request(httpx2.Response, options)

    def pass_on(self, chunk: bytes) -> bytes:
        """Keep the events that a chunk of the live stream ends, and return them for the caller."""
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        data = (line[5:].strip() for line in lines if line.startswith(b"data:"))
        events = [json.loads(each) for each in data if each not in (b"", b"[DONE]")]
        self._events += events
        return self._encode(events)

    def parse(self, result: Plain) -> Any:
        """Have the SDK make its own object of the effect's result."""
        reply = self._reply(result)
        if not self.streams:
            return self._parse("application/json", content=dumps(reply))
        return self.parse_live(httpx2.ByteStream(self._encode(reply)))

    def parse_live(self, stream: httpx2.SyncByteStream | httpx2.AsyncByteStream) -> Any:
        return self._parse("text/event-stream", stream=stream)

    def _parse(self, media_type: str, **body: Any) -> Any:
        sent = self.live.headers.items() if self.live is not None else ()
        headers = {name: value for name, value in sent if name not in _OF_THE_BODY}
        response = self._response(200, headers=headers | {"content-type": media_type}, **body)
        response.elapsed = datetime.timedelta()
        return self._client._process_response(
            cast_to=self._cast_to,
            options=self._options,
            response=response,
            stream=self.streams,
            stream_cls=self._how.get("stream_cls"),
        )

    @contextlib.contextmanager
    def errors_of_the_sdk(self) -> Iterator[None]:
        """Raise a refusal, live or replayed, as the SDK does."""
        try:
            yield
        except StatusError as error:
            status, _, body = str(error).partition(" ")
            raise error.__cause__ or self._client._make_status_error_from_response(
                self._response(int(status), content=body)
            ) from None

    def _response(self, status: int, **parts: Any) -> httpx2.Response:
        url = self._client.base_url.join(self._options.url.lstrip("/"))
        request = httpx2.Request("POST", str(url), headers=self._headers)
        return httpx2.Response(status, request=request, **parts)

    def _encode(self, events: list[dict[str, Any]]) -> bytes:
        return "".join(
            f"event: {event.get('type', '')}\n" * ("type" in event) + f"data: {dumps(event)}\n\n"
            for event in events
            if not (self._adds_usage and event.get("usage") and not event.get("choices"))
        ).encode()

    async def _outcome(self) -> Outcome:
        reply = self._events if self.streams else self.live.json()
        asked = str(self._body.get("model"))
        answered, usage = usage_of(reply)
        tokens = tokens_of(usage)
        cost = known_cost(f"{self._sdk}:{asked}", tokens, usage) if usage else None
        if usage and cost is None:
            cost = await listed_cost(self._sdk, answered or asked, tokens)
        return Outcome(
            {"text": self._api.text(reply), "reply": reply},
            model=f"{self._sdk}:{answered or asked}",
            input_tokens=tokens["input_tokens"],
            output_tokens=tokens["output_tokens"],
            cost=cost,
        )

    def _reply(self, result: Plain) -> Plain:
        """Return the reply that a result holds. A fork may give its text alone."""
        given = {"text": result} if isinstance(result, str) else result
        if not isinstance(given, dict):
            raise _not_a_reply(self._api, "It is neither text nor an object")
        text = given.get("text")
        if "reply" in given:
            parts = given["reply"] if self.streams else [given["reply"]]
            if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
                raise _not_a_reply(self._api, "A reply is an object, and a stream's a list of them")
            if text is not None and text != self._api.text(given["reply"]):
                raise _not_a_reply(self._api, "Its text and its reply disagree")
            return given["reply"]
        model = self._body.get("model", "")
        if not isinstance(text, str) or (reply := self._api(text, model, self.streams)) is None:
            raise _not_a_reply(self._api, "It has no reply")
        return reply


def _given(values: Any) -> dict[str, Any]:
    """Leave out what the SDK marks as not given."""
    return {k: v for k, v in values.items() if type(v).__name__ not in ("NotGiven", "Omit")}


def _not_a_reply(api: Api, reason: str) -> UsageError:
    return UsageError(
        f"The result given to {api.__name__} cannot be used. {reason}. Give the text alone, or"
        ' {"reply": ...} with the whole of what the server would send.',
        fatal=True,
    )
