"""How the store grows over a long conversation that is never compacted, on the fake model.

python benchmarks/conversation_growth.py [TURNS]
"""

import asyncio
import contextlib
import sqlite3
import sys
import tempfile
from pathlib import Path

from ice.cognition import Soul, external_dialog, mental_query
from ice.recipe import recipe


async def speaks(step, manager):
    return await step.next(external_dialog())


async def speaks_and_judges(step, manager):
    step = await step.next(external_dialog())
    await step.next(mental_query("The guest is content"))
    return step


def megabytes(folder: Path) -> float:
    total = 0
    for file in folder.glob("*.db"):
        with contextlib.closing(sqlite3.connect(file)) as connection:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            total += connection.execute(query).fetchone()[0]
    return total / 1e6


async def measure(process, turns: int) -> None:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        recipe.settings(model="fake", traces=folder),
    ):
        sizes = []
        async with Soul("Host", process) as soul:
            for turn in range(1, turns + 1):
                await soul.tell(f"This is message {turn}, of about the length that people type.")
                if turn in (turns // 2, turns):
                    sizes.append(megabytes(Path(folder)))
        half, whole = sizes
        print(
            f"{process.__name__}: {half:.1f} MB at {turns // 2} turns, {whole:.1f} MB at {turns};"
            f" ratio {whole / half:.2f} (2 is linear, 4 is quadratic)"
        )


if __name__ == "__main__":
    for each in (speaks, speaks_and_judges):
        asyncio.run(measure(each, int(sys.argv[1]) if sys.argv[1:] else 1000))
