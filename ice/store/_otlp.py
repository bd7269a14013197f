"""Send stored runs as OpenTelemetry spans, in both the OpenInference and GenAI vocabularies."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ice import __version__, settings
from ice._text import shorten
from ice._values import Plain, digest, dumps, known_keys, scrub, without_secrets
from ice.errors import IceError, UsageError, needs_extra
from ice.store._export import resolve
from ice.store._reader import Store
from ice.store._records import Call, Run

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

BATCH_SPANS = 512
BATCH_BYTES = 2_000_000
MAX_ATTRIBUTE = 100_000

_KINDS = {"model": "LLM", "search": "RETRIEVER", "program": "TOOL", "tool": "TOOL"}
_OPERATIONS = {"chat": "chat", "embed": "embeddings"}
_HEADERS = ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")


def send_otlp(
    store: Store,
    ids: Iterable[str] | None,
    endpoint: str,
    *,
    headers: dict[str, str] | None = None,
    project: str = "ice-recipes",
) -> int:
    """Send runs, or evaluations' runs, over OTLP/HTTP, and return how many spans were accepted.

    Without `headers`, those in `OTEL_EXPORTER_OTLP_HEADERS` are sent.
    """
    try:
        import requests
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace.export import SpanExportResult
        from opentelemetry.util.re import parse_env_headers
    except ImportError as error:
        raise IceError(needs_extra("Sending runs", "otel")) from error

    url = _traces_url(endpoint)
    runs, _ = resolve(store, ids)
    known_keys()
    resource = Resource.create({"service.name": project, "openinference.project.name": project})
    spans = (
        _span(run, call, resource) for run in map(store.run, runs) for call in store.calls(run.id)
    )
    # The library looks for headers only in the environment, and does not read the reply.
    given = next(filter(None, map(settings.variable, _HEADERS)), "")
    session, replies = requests.Session(), []
    session.hooks["response"].append(lambda response, **_: replies.append(response.content))
    headers = headers or dict(parse_env_headers(given, liberal=True))
    exporter = OTLPSpanExporter(url, headers=headers, session=session)
    sent = 0
    try:
        for batch in _batches(spans):
            if exporter.export(batch) is not SpanExportResult.SUCCESS:
                raise IceError(
                    f"{scrub(url)} did not take the spans, after {sent:,} were sent. Check that it"
                    " is running and takes OTLP over HTTP, and that any key it needs is in"
                    " OTEL_EXPORTER_OTLP_HEADERS."
                )
            rejected, why = _rejected(replies.pop())
            sent += len(batch) - rejected
            if rejected:
                raise IceError(
                    f"{scrub(url)} rejected {rejected:,} spans, after taking {sent:,}. It said:"
                    f" {shorten(why, 300) or 'nothing'}"
                )
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
    return sent


def _rejected(reply: bytes) -> tuple[int, str]:
    """Read how many spans a receiver dropped although it answered with success, and why."""
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    try:
        part = ExportTraceServiceResponse.FromString(reply).partial_success
    except DecodeError:  # Some answer in JSON.
        return 0, ""
    return part.rejected_spans, part.error_message


def _traces_url(endpoint: str) -> str:
    try:
        parts = urlsplit(endpoint.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise UsageError(f"{endpoint!r} is not a URL. Give one such as http://localhost:4318.")
    path = parts.path.rstrip("/").removesuffix("/v1/traces")
    return parts._replace(path=f"{path}/v1/traces").geturl()


def _batches(spans: Iterator["ReadableSpan"]) -> Iterator[list["ReadableSpan"]]:
    while True:
        batch, size = [], 0
        for span in itertools.islice(spans, BATCH_SPANS):
            batch.append(span)
            size += sum(len(str(value)) for value in (span.attributes or {}).values())
            if size >= BATCH_BYTES:
                break
        if not batch:
            return
        yield batch


def _span(run: Run, call: Call, resource: Any) -> "ReadableSpan":
    from opentelemetry.sdk.trace import Event, ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

    def context(number: int) -> SpanContext:
        # Derived from the run's id, so that sending it again makes no second trace.
        span = int(digest(run.id, number)[:16], 16)
        return SpanContext(int(digest(run.id), 16), span, False, TraceFlags(TraceFlags.SAMPLED))

    end = int((call.ended or call.started) * 1e9)
    events = []
    status = Status({"ok": StatusCode.OK}.get(call.status, StatusCode.UNSET))
    if error := call.error:
        status = Status(StatusCode.ERROR, _text(error["message"]))
        names = {"type": "type", "message": "message", "stacktrace": "traceback"}
        details = {f"exception.{name}": _text(error[key]) for name, key in names.items()}
        events.append(Event("exception", details, end))
    elif call.status == "died":
        status = Status(StatusCode.ERROR, "The process died.")
    return ReadableSpan(
        call.name,
        context(call.id),
        None if call.parent is None else context(call.parent),
        resource,
        {
            name: value if isinstance(value, (int, float)) else _text(value)
            for name, value in _attributes(run, call)
            if value is not None
        },
        events,
        kind=SpanKind.CLIENT if call.kind == "model" else SpanKind.INTERNAL,
        status=status,
        start_time=int(call.started * 1e9),
        end_time=end,
        instrumentation_scope=InstrumentationScope("ice-recipes", __version__),
    )


def _attributes(run: Run, call: Call) -> Iterator[tuple[str, Plain]]:
    kind = "EMBEDDING" if call.kind and call.name == "embed" else _KINDS.get(call.kind or "")
    yield from {
        "openinference.span.kind": kind or "CHAIN",
        "input.value": call.args,
        "input.mime_type": "application/json",
        "output.value": call.result,
        "output.mime_type": "text/plain" if isinstance(call.result, str) else "application/json",
        "metadata": call.fields,
        "session.id": run.conversation,
        "gen_ai.conversation.id": run.conversation,
        "error.type": call.error and call.error["type"],
        "ice.run": run.id,
        "ice.call": call.id,
        "ice.status": call.status,
        "ice.served": call.served,
    }.items()
    if call.kind == "model":
        yield from _model_attributes(run, call)
    elif kind == "TOOL":
        yield "gen_ai.operation.name", "execute_tool"
        yield from dict.fromkeys(("tool.name", "gen_ai.tool.name"), call.name).items()
    elif kind == "RETRIEVER":
        for index, hit in _dicts(call.result):
            prefix = f"retrieval.documents.{index}.document"
            yield f"{prefix}.id", hit.get("source")
            yield f"{prefix}.content", hit.get("text")


def _model_attributes(run: Run, call: Call) -> Iterator[tuple[str, Plain]]:
    provider, colon, model = (call.model or str(run.settings.get("model"))).partition(":")
    options = {k: v for k, v in call.args.items() if k not in ("prompt", "messages", "texts")}
    shown = {**(call.fields or {}), **call.args}  # A step's rendering is among its fields.
    operation = "chat" if "messages" in shown else _OPERATIONS.get(call.name, "text_completion")
    yield "gen_ai.operation.name", operation
    yield "llm.invocation_parameters", options
    yield "gen_ai.request.temperature", options.get("temperature")
    yield "gen_ai.request.max_tokens", options.get("max_tokens")
    if not colon:
        provider, model = str(run.settings.get("model")).partition(":")[0], provider
    both: dict[tuple[str, ...], Plain] = {
        ("llm.provider", "gen_ai.provider.name"): provider,
        ("llm.model_name", "gen_ai.request.model", "gen_ai.response.model"): model,
    }
    if call.served is None:  # Or the receiver would bill a cache hit again.
        both["llm.token_count.prompt", "gen_ai.usage.input_tokens"] = call.input_tokens
        both["llm.token_count.completion", "gen_ai.usage.output_tokens"] = call.output_tokens
        both["llm.cost.total", "gen_ai.usage.cost"] = call.cost  # The second is Langfuse's own.
    for names, value in both.items():
        yield from dict.fromkeys(names, value).items()
    if call.name == "embed":
        yield "embedding.model_name", model
    prompt = shown.get("prompt")
    asked = [{"role": "user", "content": prompt}] if prompt else shown.get("messages")
    yield from _messages("input", asked)
    yield from _messages("output", _replied(call))


def _replied(call: Call) -> list[Plain]:
    reply = call.result if call.name == "chat" else None
    if not isinstance(reply, dict):
        written = isinstance(call.result, str) or (call.name == "write" and call.status == "ok")
        return [{"role": "assistant", "content": call.result, "finish_reason": "stop"}] * written
    calls = [
        {"id": each.get("id"), "function": each} for _, each in _dicts(reply.get("tool_calls"))
    ]
    ending = "tool_call" if calls else "length" if reply.get("truncated") else "stop"
    turn = {"role": "assistant", "content": reply.get("text"), "tool_calls": calls}
    return [{**turn, "finish_reason": ending}]


def _messages(side: str, messages: Plain) -> Iterator[tuple[str, Plain]]:
    """Write messages in OpenAI's shape as OpenInference's flat names, and as GenAI's parts."""
    turns: list[Plain] = []
    for index, message in _dicts(messages):
        prefix, content = f"llm.{side}_messages.{index}.message", message.get("content")
        for part in ("role", "content", "tool_call_id"):
            yield f"{prefix}.{part}", message.get(part)
        parts: list[Plain] = [{"type": "text", "content": content}] if content else []
        if id := message.get("tool_call_id"):
            parts = [{"type": "tool_call_response", "id": id, "response": content}]
        for number, call in _dicts(message.get("tool_calls")):
            function = {name: call.get("function", {}).get(name) for name in ("name", "arguments")}
            parts.append({"type": "tool_call", "id": call.get("id"), **function})
            yield f"{prefix}.tool_calls.{number}.tool_call.id", call.get("id")
            for name, value in function.items():
                yield f"{prefix}.tool_calls.{number}.tool_call.function.{name}", value
        kept: dict[str, Plain] = {
            name: message[name] for name in ("role", "finish_reason") if name in message
        }
        turns.append({**kept, "parts": parts})
    yield f"gen_ai.{side}.messages", turns or None


def _dicts(value: Plain) -> list[tuple[int, dict[str, Plain]]]:
    items = value if isinstance(value, list) else []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


def _text(value: Plain) -> str:
    text = without_secrets(value if isinstance(value, str) else dumps(value))
    if len(text) > MAX_ATTRIBUTE:
        text = f"{text[:MAX_ATTRIBUTE]}… (cut from {len(text):,} characters)"
    return str(text.encode(errors="backslashreplace").decode())
