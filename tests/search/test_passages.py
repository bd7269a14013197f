import unicodedata
from pathlib import Path

import pytest

from ice.paper import Paper, Paragraph
from ice.search import Hit, retrieve


async def best(text, query, name="guide.md"):
    Path(name).write_text(text, encoding="utf-8")
    return (await retrieve(query, within=name))[0]


def prose(word):
    return f"This is about {word}. " + "It goes on for a while. " * 15


async def test_code_stays_whole_with_the_prose_that_introduces_it():
    code = "import uvicorn\n\n" + "def serve():\n    # and then\n    pass\n\n" * 40 + "serve()"
    text = f"# Guide\n\n{prose('owls')}\n\n{prose('servers')}\n\n```python\n{code}\n```\n"
    hit = await best(text, "uvicorn")
    assert hit == Hit("Guide", f"{prose('servers').strip()}\n\n{code}", "guide.md:5")


async def test_scraps_join_their_neighbours_but_not_across_a_heading():
    hit = await best("## Pack\n\nBring:\n\n1. rope\n2. tea\n\nDone.\n\n## Go\n\nLeave.", "tea")
    assert hit == Hit("guide > Pack", "Bring:\n1. rope\n2. tea\n\nDone.", "guide.md:3")


async def test_a_row_far_down_a_table_names_its_columns():
    rows = "".join(f"| part{n} | {7000 + n} |\n" for n in range(240))
    hit = await best(f"| Item | Quantity |\n|---|---|\n{rows}", "part200")
    assert "Item: part200; Quantity: 7200" in hit.text.splitlines()
    assert len(hit.text) < 900


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# With C#\n\nOwls hoot.", "With C#"),
        ("---\nlayout: page\n# hidden\n---\n\nOwls hoot.", "guide"),
        ("# A\n\n````md\n```sh\n# wipe\n```\n````\n\n## B\n\nOwls hoot.", "A > B"),
    ],
)
async def test_only_a_heading_is_a_title(text, title):
    hit = await best(text, "owls")
    assert (hit.title, hit.text) == (title, "Owls hoot.")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("图书馆每周一闭馆。", "图书馆几点开门？"),
        ("東京は日本の首都です。", "日本の首都"),
        ("도서관은 월요일에 쉽니다.", "도서관"),
        ("ห้องสมุดปิดวันจันทร์", "ห้องสมุด"),
        ("Библиотека закрыта.", "библиотеки"),
        ("पुस्तकालय बंद है।", "पुस्तकालय"),
        ("الْمَكْتَبَة مغلقة", "المكتبة"),
        ("Die Brücke ist zu.", unicodedata.normalize("NFD", "Brücke")),
        ("Die Straße ist zu.", "STRASSE"),
    ],
)
async def test_words_are_found_in_any_script(text, query):
    other = "食堂在二楼。 Столовая открыта. पानी ठंडा है। Der Hafen."
    assert (await best(f"# 1\n\n{other}\n\n# 2\n\n{text}", query)).text == text


async def test_a_paper_is_searched_as_its_file_is():
    from_file = await best(f"# Birds\n\n{prose('owls')}\n\n{prose('herons')}\n\nEnd.", "herons")
    assert await retrieve("herons", within=Paper.load("guide.md")) == [from_file]
    made = Paper([Paragraph(["Owls hoot."], page=4)], "notes")
    assert await retrieve("owls", within=made) == [Hit("notes", "Owls hoot.", "notes#page=4")]
