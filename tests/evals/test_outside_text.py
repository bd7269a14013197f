import dataclasses
import datetime
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import pydantic
import pytest

from ice._loading import Parameters
from ice.errors import UsageError
from ice.evals import evaluate
from ice.paper import Paper
from ice.search import Hit


@dataclasses.dataclass
class Job:
    log: Path


class Ticket(pydantic.BaseModel):
    text: str
    replies: "list[Ticket]"


def test_only_data_is_plain():
    async def mixed(
        bare,
        text: str | None,
        hits: list[Hit],
        ticket: Ticket,
        when: dict[Literal["from"], datetime.date],
        paths: list[Path],
        job: Job,
        paper: Paper,
        kind: type[int],
        imported: pydantic.ImportString,
        using: str | Callable[[str], str],
        hook=print,
    ): ...

    assert Parameters(mixed, Path()).plain == {"bare", "text", "hits", "ticket", "when"}


async def test_a_cell_names_no_recipe():
    Path("planted.py").write_text("open('ran', 'w').close()\nasync def f(question): return ''")
    with pytest.raises(UsageError, match="row 1: using can name code"):
        await evaluate("amplify", [{"question": "Why?", "using": "planted.py"}])
    assert not Path("ran").exists()


async def test_a_cell_names_a_document_only_nearby(tmp_path, monkeypatch):
    async def size(paper: Paper):
        return len(paper.paragraphs)

    for folder in ("data", "work"):
        Path(folder).mkdir()
    for file in ("data/near.txt", "far.txt"):
        Path(file).write_text("One paragraph.")
    Path("data/link.txt").symlink_to(tmp_path / "far.txt")
    monkeypatch.chdir("work")
    rows = Path("../data/rows.csv")
    rows.write_text("paper,answer\nnear.txt,1")
    assert (await evaluate(size, rows)).score.mean == 1
    for cell in ("../far.txt", "link.txt", tmp_path / "far.txt"):
        rows.write_text(f"paper,answer\n{cell},1")
        with pytest.raises(UsageError, match="lies outside"):
            await evaluate(size, rows)
