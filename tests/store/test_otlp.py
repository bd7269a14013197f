import contextlib
import json
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from ice.agents import ToolCall
from ice.errors import IceError
from ice.recipe import recipe
from ice.store import send_otlp
from ice.tools import generate, tool


async def broken():
    raise ValueError("no \ud800")


async def main(question):
    with contextlib.suppress(ValueError):
        await broken()
    return await recipe.agent().complete(prompt=question)


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


async def test_a_run_arrives_as_protobuf_spans(ice, server, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-test=yes")
    server.respond = lambda request: (200, b"")
    run = await recipe.run(main, question="one two three")
    assert ice("export", "--otlp", server.url).stderr == "Sent 3 spans.\n"

    (request,) = server.requests
    assert (request.path, request.headers["x-test"]) == ("/v1/traces", "yes")
    (sent,) = ExportTraceServiceRequest.FromString(request.body).resource_spans
    assert attributes(sent.resource)["service.name"] == "ice-recipes"
    root, failed, model = sent.scope_spans[0].spans
    assert root.trace_id == failed.trace_id == model.trace_id
    assert (root.parent_span_id, model.parent_span_id) == (b"", root.span_id)
    assert root.start_time_unix_nano < model.end_time_unix_nano <= root.end_time_unix_nano
    assert json.loads(attributes(root)["input.value"]) == {"question": "one two three"}
    assert failed.status.code == failed.status.STATUS_CODE_ERROR
    assert attributes(failed.events[0])["exception.type"] == "ValueError"
    expected = {
        "openinference.span.kind": "LLM",
        "gen_ai.provider.name": "fake",
        "llm.token_count.prompt": 3,
        "gen_ai.usage.input_tokens": 3,
        "llm.input_messages.0.message.content": "one two three",
        "llm.output_messages.0.message.content": run.result,
    }
    assert attributes(model).items() >= expected.items()


async def test_a_refusal_is_a_failure(ice, server):
    server.respond = lambda request: (401, b"")
    await recipe.run(main, question="a")
    done = ice("export", "--otlp", f"{server.url}/api/public/otel/v1/traces")
    assert (done.returncode, server.requests[0].path) == (1, "/api/public/otel/v1/traces")
    assert "OTEL_EXPORTER_OTLP_HEADERS" in done.stderr


async def test_headers_come_from_dotenv_and_rejected_spans_are_a_failure(server, store):
    Path(".env").write_text("OTEL_EXPORTER_OTLP_HEADERS=x-test=a%20b\n")
    reply = ExportTraceServiceResponse(
        partial_success={"rejected_spans": 2, "error_message": "old"}
    )
    server.respond = lambda request: (200, reply.SerializeToString())
    await recipe.run(main, question="a")
    with pytest.raises(IceError, match=r"rejected 2 spans, after taking 1\. It said: old"):
        send_otlp(store, None, server.url)
    assert server.requests[0].headers["x-test"] == "a b"


async def test_tool_calls_are_in_both_vocabularies(server, store, scripted):
    scripted.native_tools, scripted.replies = True, [[ToolCall("c1", "ring", {})], "Rung."]
    await recipe.run(generate, prompt="Ring.", tools=[tool(lambda: 1, name="ring")])
    server.respond = lambda request: (200, b"")
    send_otlp(store, None, server.url)
    (sent,) = ExportTraceServiceRequest.FromString(server.requests[0].body).resource_spans
    _, first, _, last = map(attributes, sent.scope_spans[0].spans)
    assert first["llm.output_messages.0.message.tool_calls.0.tool_call.function.name"] == "ring"
    parts = [turn["parts"][0]["type"] for turn in json.loads(last["gen_ai.input.messages"])]
    assert parts == ["text", "tool_call", "tool_call_response"]
    assert json.loads(last["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Rung."
