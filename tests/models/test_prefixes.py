"""What the embedded model keeps of the prompts that it has read."""

import asyncio
import stat
from pathlib import Path

import pytest

from ice import settings
from ice._models import _llama_prefixes, forget_prefixes
from ice._models._llama import Llama
from ice._models._weights import find_weights
from tests.support.llama_server import TINY

pytestmark = pytest.mark.model

FOLDER = Path("prefixes")
DOUBLES = "".join(f"{n} doubled is {2 * n}.\n" for n in range(1, 13))
SQUARES = "Squares:\n" + "".join(f"{n} squared is {n * n}.\n" for n in range(1, 11))


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, isolated):
    monkeypatch.setenv("ICE_PREFIXES", str(FOLDER))


class Process:
    """A newly loaded model, which counts the tokens that it reads."""

    def __init__(self):
        self.llama, self.read = Llama(find_weights(TINY)), 0
        events = self.llama.events

        async def counted(*request):
            async for event in events(*request):
                self.read += event["timings"]["prompt_n"] if event["stop"] else 0
                yield event

        self.llama.events = counted

    async def ask(self, prompt):
        tokens = await self.llama.tokens.prompt(prompt)
        async with (
            self.llama.reader(tokens, 3) as reader,
            reader.generate(tokens, 3, temperature=0) as stream,
        ):
            return "".join([event["content"] async for event in stream])


async def test_a_later_process_reads_only_what_is_new():
    first, later = Process(), Process()
    await first.ask(f"{DOUBLES}20 doubled is")
    assert await later.ask(f"{DOUBLES}13 doubled is") == " 26"
    assert first.read > 90 and later.read < 10
    assert {stat.S_IMODE(file.stat().st_mode) for file in FOLDER.iterdir()} == {0o600}
    assert forget_prefixes(older_than=3600) == 0
    assert forget_prefixes() > 0 and not list(FOLDER.iterdir())


async def test_requests_at_once_share_one_reading_of_each_prefix():
    model = Process()
    # The model is sure of how to count, so the rounding in a batch cannot change a reply.
    asked = [(prefix, n) for prefix in (DOUBLES, SQUARES) for n in range(11, 80, 10)]
    prompts = [f"{prefix}{n}, {n + 1}, {n + 2}," for prefix, n in asked]
    replies = await asyncio.gather(*map(model.ask, prompts))
    assert replies == [f" {n + 3}" for _, n in asked]
    prefixes = await model.llama.tokens.prompt(DOUBLES + SQUARES)
    assert model.read < len(prefixes) + 14 * len(prompts)


@pytest.mark.parametrize("suffix", ["state", "json"])
async def test_a_damaged_prefix_is_read_again(suffix):
    await Process().ask(f"{DOUBLES}20 doubled is")
    [file] = FOLDER.glob(f"*.{suffix}")
    kept = file.read_bytes()[: file.stat().st_size // 2]
    file.write_bytes(kept + b"\x7f" * (file.stat().st_size - len(kept)))
    later = Process()
    assert await later.ask(f"{DOUBLES}13 doubled is") == " 26"
    assert later.read > 90


async def test_the_least_used_prefix_makes_room(monkeypatch):
    model = Process()
    await model.ask(DOUBLES)
    [first] = FOLDER.glob("*.state")
    monkeypatch.setattr(_llama_prefixes, "MOST_BYTES", first.stat().st_size * 1.5)
    await model.ask(SQUARES)
    assert not first.exists() and len(list(FOLDER.iterdir())) == 2


async def test_with_no_trace_and_no_cache_nothing_is_kept():
    with settings.override(trace=False, cache=False):
        await Process().ask(DOUBLES)
    assert not list(FOLDER.iterdir())
