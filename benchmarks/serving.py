"""What serving costs: a recipe that does nothing, beside a bare FastAPI route. Linux only.

python benchmarks/serving.py            # requests a second, and the server's CPU time for each
python benchmarks/serving.py --memory   # the server's memory over 50,000 requests
"""

import argparse
import asyncio
import contextlib
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLIENTS = 64
TOKEN = "benchmark-token"
BODY = b'{"question": "What is the capital of France?"}'
REQUEST = (
    f"POST /runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    f"Content-Type: application/json\r\nContent-Length: {len(BODY)}\r\n\r\n"
).encode() + BODY

RECIPE = "async def echo(question: str) -> str:\n    return question\n"
BARE = """
import socket, sys, uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()

class Arguments(BaseModel):
    question: str

@app.post("/runs")
async def echo(arguments: Arguments):
    return {"result": arguments.question}

listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])
"""


@contextlib.contextmanager
def server(folder, *args):
    with subprocess.Popen([sys.executable, *args], cwd=folder, stderr=subprocess.PIPE) as child:
        try:
            yield child.pid, int(re.search(rb"127.0.0.1:(\d+)", child.stderr.readline())[1])
        finally:
            child.terminate()


async def load(port, requests):
    remaining = iter(range(requests))

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in remaining:
            writer.write(REQUEST)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def measure(pid, port, requests):
    cpu, start = cpu_seconds(pid), time.perf_counter()
    asyncio.run(load(port, requests))
    return requests / (time.perf_counter() - start), (cpu_seconds(pid) - cpu) / requests * 1e6


def speed(folder, ours, rounds=5, requests=2000):
    with server(folder, "-c", BARE) as bare:
        results = [[measure(*each, requests) for each in (bare, ours)] for _ in range(rounds + 1)]
    medians = [
        [statistics.median(column) for column in zip(*side, strict=True)]
        for side in zip(*results[1:], strict=True)  # The first round warms up.
    ]
    for name, (rate, cpu) in zip(("FastAPI", "ice serve"), medians, strict=True):
        print(f"{name:10} {rate:6,.0f} requests a second, {cpu:4.0f} µs of CPU each")
    (bare_rate, bare_cpu), (rate, cpu) = medians
    print(f"Ratio: {rate / bare_rate:.2f} by the clock, {bare_cpu / cpu:.2f} by CPU time")
    return (rounds + 1) * requests


def memory(folder, ours, steps=10, requests=5000):
    for step in range(1, steps + 1):
        measure(*ours, requests)
        print(f"{step * requests:6,} requests: {megabytes(ours[0]):.1f} MB", flush=True)
    return steps * requests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true")
    benchmark = memory if parser.parse_args().memory else speed
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "echo.py").write_text(RECIPE)
        flags = ["--port", "0", "--token", TOKEN, "--traces", "traces"]
        with server(folder, "-m", "ice", "serve", "echo.py", *flags) as ours:
            sent = benchmark(folder, ours)
        with contextlib.closing(sqlite3.connect(Path(folder, "traces", "ice.db"))) as database:
            [(stored,)] = database.execute("SELECT count(*) FROM runs WHERE status = 'ok'")
        print(f"{stored:,} of {sent:,} runs are stored")


if __name__ == "__main__":
    main()
