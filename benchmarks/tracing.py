"""What tracing costs, beside the OpenTelemetry SDK: `python benchmarks/tracing.py [PART ...]`.

The parts are `cost`, `outside`, `scale` and `imports`. Every figure is CPU time, on all threads,
and each measurement has a process of its own. Needs the `otel` extra, and a Unix.
"""

import asyncio
import functools
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5


def workload(decorate, depth):
    """A tree with fan-out 10. Each call takes and returns a distinct 200-character string."""
    numbers = itertools.count()

    @decorate
    async def node(text):
        if (level := int(text[0])) < depth:
            for _ in range(10):
                await node(f"{level + 1}{next(numbers):x>199}")
        return f"{next(numbers):y>200}"

    return node


def with_ice(folder, depth):
    from ice.recipe import recipe
    from ice.store import Store
    from ice.trace import trace

    node = workload(trace, depth)
    start = time.process_time()
    with recipe.settings(traces=folder, trace=True):
        asyncio.run(recipe.run(node, text="0" * 200))
    seconds = time.process_time() - start
    with Store(folder) as store:
        query = "SELECT count(*) FROM calls WHERE status = 'ok'"
        (stored,) = store.connection.execute(query).fetchone()
        start = time.process_time()
        store.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return seconds + time.process_time() - start, stored


def with_opentelemetry(folder, depth):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

    path = folder / "spans.jsonl"

    class Lines(SpanExporter):
        # Leaner than the SDK's own `to_json`, which would flatter us.
        def export(self, spans):
            with path.open("a") as file:
                for span in spans:
                    row = {
                        "name": span.name,
                        "trace": f"{span.context.trace_id:032x}",
                        "id": f"{span.context.span_id:016x}",
                        "parent": span.parent and f"{span.parent.span_id:016x}",
                        "start": span.start_time,
                        "end": span.end_time,
                        **span.attributes,
                    }
                    file.write(json.dumps(row) + "\n")
            return SpanExportResult.SUCCESS

    provider = TracerProvider()
    # The default queue of 2,048 would drop most of the spans.
    provider.add_span_processor(BatchSpanProcessor(Lines(), max_queue_size=10**6))
    tracer = provider.get_tracer("benchmark")

    def decorate(function):
        async def wrapper(text):
            with tracer.start_as_current_span(function.__name__) as span:
                span.set_attribute("input", text)
                result = await function(text)
                span.set_attribute("output", result)
                return result

        return wrapper

    node = workload(decorate, depth)
    start = time.process_time()
    asyncio.run(node("0" * 200))
    provider.shutdown()
    return time.process_time() - start, len(path.read_text().splitlines())


def measure_here(tracer, depth):
    calls = (10 ** (depth + 1) - 1) // 9
    with tempfile.TemporaryDirectory() as folder:
        seconds, stored = TRACERS[tracer](Path(folder), depth)
        size = sum(path.stat().st_size for path in Path(folder).iterdir() if path.is_file())
    assert stored == calls, f"{tracer} stored {stored} of {calls} calls"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {"calls": calls, "us": seconds / calls * 1e6, "bytes": size / calls, "mb": megabytes}


def measure(tracer, depth):
    command = [sys.executable, __file__, "--child", tracer, str(depth)]
    return json.loads(subprocess.check_output(command))


def cost():
    rounds = [{tracer: measure(tracer, 4) for tracer in TRACERS} for _ in range(ROUNDS)]
    for tracer in TRACERS:
        us, size = (statistics.median(r[tracer][key] for r in rounds) for key in ("us", "bytes"))
        print(f"{tracer}: {us:.1f} µs and {size:.0f} bytes a call; all 11,111 stored")
    ratio = statistics.median(r["ice"]["us"] / r["opentelemetry"]["us"] for r in rounds)
    print(f"ratio: {ratio:.2f} (target: at most 0.4, in at most 600 bytes)")


def outside():
    from ice.trace import trace

    async def function(text):
        return text

    @functools.wraps(function)
    async def plain(*args, **kwargs):
        return await function(*args, **kwargs)

    async def each(wrapped, count=200_000):
        start = time.process_time()
        for _ in range(count):
            await wrapped("text")
        return (time.process_time() - start) / count * 1e6

    extra = statistics.median(
        asyncio.run(each(trace(function))) - asyncio.run(each(plain)) for _ in range(ROUNDS)
    )
    print(f"outside a run: {extra:.2f} µs more than a plain wrapper (target: at most 1)")


def scale():
    for depth in (5, 6):
        found = measure("ice", depth)
        print(
            "{calls:,} calls: {us:.1f} µs and {bytes:.0f} bytes each, peak {mb:.0f} MB".format(
                **found
            )
        )


def imports():
    def cpu(*args):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, *args], env=env, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    commands = {
        "import asyncio, sqlite3, msgspec": ("-c", "import asyncio, sqlite3, msgspec"),
        "import ice.recipe (target 1.5)": ("-c", "import ice.recipe"),
        "ice --help (target 6)": ("-m", "ice", "--help"),
        "ice runs (target 6)": ("-m", "ice", "runs"),
    }
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "ICE_TRACES": folder, "PYTHONDONTWRITEBYTECODE": ""}
        with_ice(Path(folder), 2)
        rounds = [[cpu(*args) for args in commands.values()] for _ in range(3 * ROUNDS)]
    for index, name in enumerate(commands):
        ms = statistics.median(each[index] for each in rounds) * 1000
        ratio = statistics.median(each[index] / each[0] for each in rounds)
        print(f"{name}: {ms:.0f} ms, {ratio:.2f} times")


TRACERS = {"ice": with_ice, "opentelemetry": with_opentelemetry}
PARTS = {"cost": cost, "outside": outside, "scale": scale, "imports": imports}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure_here(sys.argv[2], int(sys.argv[3]))))
    else:
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
