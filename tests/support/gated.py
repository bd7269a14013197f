"""A recipe that answers four rows, and holds the rest until a file appears."""

from pathlib import Path

SOURCE = """
import asyncio, os
from pathlib import Path
from ice.recipe import recipe
from wording import PREFIX

async def gated(question: str, gate: str):
    print("noise")
    await recipe.agent().complete(prompt=PREFIX + question, temperature=1)
    while int(question) >= 4 and not Path(gate, "open").exists():
        Path(gate, f"{os.getpid()}.waiting").touch()
        await asyncio.sleep(0.02)
    return question
""".lstrip()


def write_gated(folder: Path) -> list[str]:
    """Write the recipe and ten rows. Return the arguments that run each row three times."""
    (folder / "gated.py").write_text(SOURCE)
    (folder / "wording.py").write_text("PREFIX = 'Say '")
    (folder / "rows.csv").write_text(
        "id,question,answer\n" + "".join(f"r{n},{n},{n}\n" for n in range(10))
    )
    return ["eval", "gated.py", "rows.csv", "--repeats", "3", "--arg", f"gate={folder}"]


EVERY_ROW = [(f"r{n}", repeat) for n in range(10) for repeat in range(3)]
