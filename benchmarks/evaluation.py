"""What the evaluation runner itself costs. It needs a POSIX system, for a child's CPU and memory.

python benchmarks/evaluation.py overhead PYTHON   # a Python that has inspect-ai
python benchmarks/evaluation.py scale
python benchmarks/evaluation.py throughput
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONCURRENCY = 64
LATENCY = 0.5

# One model call and an exact match for each row, with the log written and no display. The outputs
# carry their usage, which spares the mock model from running a tokeniser.
INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import exact
from inspect_ai.solver import generate

def outputs():
    while True:
        output = ModelOutput.from_content("mockllm", "amber brook cedar dune")
        output.usage = ModelUsage(input_tokens=50, output_tokens=4, total_tokens=54)
        yield output

rows = json_dataset(sys.argv[1], FieldSpec(input="question", target="answer"))
model = get_model("mockllm/model", custom_outputs=outputs())
task = Task(dataset=rows, solver=generate(), scorer=exact())
[log] = eval(task, model=model, display="none", max_connections=64)
assert log.status == "success" and log.results.completed_samples == len(rows), log.error
"""
ICE = [sys.executable, "-m", "ice", "eval", "direct", "--model", "fake", "--scorer", "exact"]


def write_rows(folder: str, n: int) -> str:
    path = Path(folder, "rows.jsonl")
    with path.open("w") as file:
        for i in range(n):
            print(
                json.dumps({"id": i, "question": f"What is {i} + 1?", "answer": f"{i + 1}"}),
                file=file,
            )
    return str(path)


def measure(command: list[str], n: int) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of a command on n rows, in a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen([*command, write_rows(folder, n)], cwd=folder, **quiet)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, f"{command[0]} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def overhead(python: str) -> None:
    figures = {}
    for name, command in {"ICE Recipes": ICE, "Inspect AI": [python, "-c", INSPECT]}.items():
        measure(command, 1)  # So that neither pays for compiling its modules.
        start, whole = measure(command, 1)[0], measure(command, 1000)[0]
        figures[name] = whole, (whole - start) / 0.999
        print(f"{name}: {whole:.2f} ms a row, and {figures[name][1]:.2f} without start-up")
    ratios = [ours / theirs for ours, theirs in zip(*figures.values(), strict=True)]
    print(f"Ratio: {ratios[0]:.3f}, and {ratios[1]:.3f} without start-up")


def scale() -> None:
    for n in (10_000, 100_000):
        seconds, megabytes = measure(ICE, n)
        print(f"{n:,} rows: {seconds:.1f} s of CPU, {megabytes:.0f} MB at most", flush=True)


async def throughput(waves: int = 30) -> None:
    message = {"role": "assistant", "content": "1"}
    body = json.dumps(
        {
            "model": "slow",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 50, "completion_tokens": 1, "total_tokens": 51},
        }
    )
    times: list[float] = []

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while request := await reader.readline():
            length = 0
            while (line := await reader.readline()).strip():
                if line.lower().startswith(b"content-length"):
                    length = int(line.split(b":")[1])
            await reader.readexactly(length)
            status = "200 OK" if b"/chat/completions" in request else "404 Not Found"
            if status == "200 OK":
                times.append(time.time())
                await asyncio.sleep(LATENCY)
            head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        writer.close()

    n = CONCURRENCY * waves
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        with tempfile.TemporaryDirectory() as folder:
            child = await asyncio.create_subprocess_exec(
                *(*ICE[:5], write_rows(folder, n), "--model", "openai:slow", "--json"),
                *("--concurrency", str(CONCURRENCY)),
                env=os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"},
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            result = json.loads((await child.communicate())[0])
    assert (result["n"], result["errors"], len(times)) == (n, 0, n)
    for what, start in {"first request": times[0], "evaluation's start": result["started"]}.items():
        share = waves * LATENCY / (result["ended"] - start)
        print(f"{n:,} rows, from the {what} to the last row stored: {share:.1%} of the ideal")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["overhead", python]:
            overhead(python)
        case ["scale"]:
            scale()
        case ["throughput"]:
            asyncio.run(throughput())
        case _:
            sys.exit(__doc__)
