import textwrap
import zlib
from pathlib import Path

import pytest

from ice.paper import Paper, PaperError, Paragraph, Section
from tests.support.browser import chromium, find_chromium
from tests.support.pdf_writer import PICTURE, line, pdf


def load(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Paper.load(Path(name))


def outline(paper):
    return [([s.title for s in p.sections], p.page, str(p)) for p in paper.paragraphs]


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_text_has_sections_and_a_number_does_not_make_a_heading(newline):
    text = (
        "Opening words.\n\nAbstract\n\nDr. Lee et al. tried it.\nIt worked.\n\n2 Methods\n\n"
        "2.1 Sites\nWe chose three.\n\n12 patients left early.\n\nReferences\n\nLee, 2001."
    )
    paper = load("trial.TXT", text.replace("\n", newline))
    assert outline(paper) == [
        (["Introduction"], None, "Opening words."),
        (["Abstract"], None, "Dr. Lee et al. tried it. It worked."),
        (["Methods", "Sites"], None, "We chose three."),
        (["Methods", "Sites"], None, "12 patients left early."),
        (["References"], None, "Lee, 2001."),
    ]
    assert paper.paragraphs[1].sentences == ["Dr. Lee et al. tried it.", "It worked."]
    assert paper.paragraphs[2].sections[1] == Section("Sites", "2.1")
    assert [p.section_type for p in paper.paragraphs[1::3]] == ["abstract", "back"]
    assert paper.document_id == "trial.TXT"


def test_markdown_headings_nest_and_code_is_no_heading():
    text = "---\ntitle: x\n---\nGuide\n=====\nHello.\n## Use\n```\n# run it\n```\n# End\nBye."
    assert outline(load("guide.md", text)) == [
        (["Guide"], None, "Hello."),
        (["Guide", "Use"], None, "# run it"),
        (["End"], None, "Bye."),
    ]


def test_a_pdf_gives_whole_paragraphs_without_headers_or_page_numbers():
    def page(number, *lines):
        return line("Journal of Bees", 760) + "".join(lines) + line(str(number), 30, x=300)

    first = page(
        1,
        line("Foraging", 700, size=14, bold=True),
        line("Bees fly as far as five miles to find a good patch of flow-", 680),
        line("ers, and then they come home again to tell the others.", 668),
        line("The dance gives both the distance and the direction", 656, x=90),
        line("of the food, which the other bees then set out to find", 644),
    )
    second = page(
        2,
        line("without a guide.", 700),
        line("Winter", 670, size=14, bold=True),
        line("They cluster.", 650),
        line("Few die.", 625),
    )
    paragraphs = outline(load("bees.pdf", pdf(first, second)))
    assert [(sections, page) for sections, page, _ in paragraphs] == [
        *[(["Foraging"], 1)] * 2,
        *[(["Winter"], 2)] * 2,
    ]
    assert "patch of flowers, and" in paragraphs[0][2]
    assert paragraphs[1][2].endswith("set out to find without a guide.")


def test_markdown_loses_its_markup():
    text = "# *Use*\n\nSee **the**\n[guide](a.md) &amp; `x`.\n\n<!-- no -->\n\n<p>Q&amp;A</p>"
    assert outline(load("guide.md", text)) == [
        (["Use"], None, "See the guide & x."),
        (["Use"], None, "Q&A"),
    ]


def test_what_looks_like_a_heading_but_heads_nothing_is_kept():
    paper = load("lease.txt", "Terms:\n\n1. No pets\n\n2. Rent is 900 a month")
    assert str(paper) == "Terms:\n\n1. No pets\n\n2. Rent is 900 a month"


def test_a_paragraph_runs_on_past_a_long_footer_and_into_the_next_column():
    footer = line("All rights reserved.", 42) + line("Bee Press", 30)
    first = line("The hives stood by the river, and were", 700) + line("counted by Dr.", 688)
    second = line("Lee, who came each day", 700) + line("at dawn and", 688)
    column = line("again at dusk.", 700, x=320)
    paper = load("bees.pdf", pdf(footer + first, footer + second + column))
    assert [str(paragraph) for paragraph in paper.paragraphs] == [
        "The hives stood by the river, and were counted by Dr. Lee, who came each day at dawn and"
        " again at dusk."
    ]


def test_the_rows_of_a_table_are_not_taken_for_headers():
    pages = [
        "".join(line(f"hive {page}{row} held 40", 760 - 12 * row) for row in range(6))
        for page in range(3)
    ]
    assert str(load("table.pdf", pdf(*pages))).count("hive") == 18


def test_a_broken_word_is_joined_but_keeps_a_hyphen_of_its_own():
    texts = [
        "The long trial had a term, and a long-",
        "term sequel, in the post-",
        "Soviet years, on COVID-",
    ]
    texts += ["19 and on flow-", "ers, in a meadow."]
    page = "".join(line(text, 700 - 12 * row) for row, text in enumerate(texts))
    assert str(load("a.pdf", pdf(page))).endswith(
        "long-term sequel, in the post-Soviet years, on COVID-19 and on flowers, in a meadow."
    )


@pytest.mark.parametrize("size", [8, 9])
@pytest.mark.parametrize(("before", "after"), [("meas-", "ured"), ("measured", "")])
def test_a_footnote_follows_the_paragraph_that_it_cuts(size, before, after):
    first = line("The hives stood in a row by the river,", 130, size=10)
    first += line(f"and their weight was {before}", 118, size=10)
    first += line("1 By a spring balance.", 90, size=size)
    second = line(f"{after} each day at dawn.", 700, size=10) + line("Few died.", 670, size=10)
    assert str(load("a.pdf", pdf(first, second))).split("\n\n") == [
        "The hives stood in a row by the river, and their weight was measured each day at dawn.",
        "1 By a spring balance.",
        "Few died.",
    ]


def test_a_paper_printed_by_a_browser():
    if not find_chromium():
        pytest.skip("Chromium is not installed.")
    text = "Bees eat their stores.<sup>1,2</sup> Thermo&shy;regu&shy;lation is expen&shy;sive. " * 9
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(
            "<body style='columns: 2; font: 10pt serif'><h2>1 Materials and Methods For A Long"
            f" Northern Winter Indoors</h2><p>{text}<table><tr><th>City<th>Hives<th>Lost"
            "<tr><td>Oslo<td>80<td>17</table><p>Few died.<h2>References</h2><ol><li>Lee A. Winter"
            " losses in the apiaries of northern Europe, Asia and America. Hive Press; 2019."
            "<li>Dahl P. Cork</ol>"
        )
        paper = load(
            "bees.pdf", page.pdf(display_header_footer=True, margin={"top": "2cm", "bottom": "2cm"})
        )
    texts = [str(paragraph) for paragraph in paper.paragraphs]
    assert ("Bees eat their stores.1,2 Thermoregulation is expensive. " * 9).strip() in texts
    under = {str(p)[:8]: [s.title for s in p.sections] for p in paper.paragraphs}
    assert under["Few died"] == ["Materials and Methods For A Long Northern Winter Indoors"]
    assert under["1. Lee A"] == under["2. Dahl "] == ["References"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 792 0", "-1 0 0 -1 612 792", "0 -1 1 0 0 612"])
def test_a_page_that_lies_on_its_side_is_read(turn):
    page = line("Bees fly", 500) + line("far.", 488) + line("Few die.", 450)
    assert str(load("a.pdf", pdf(f"{turn} cm\n{page}"))) == "Bees fly far.\n\nFew die."


def test_garbled_text_is_not_taken_in_silence(caplog):
    load("a.pdf", pdf(line(r"8UEDQ\017 KDV\021", 700)))
    assert "damaged fonts" in caplog.text


def test_each_row_of_a_markdown_table_names_its_columns():
    text = "| City | Lost |\n|---|--:|\n| Oslo<br>North | 17 |\n| Riga | |\n\n| Bare |\n|---|"
    assert str(load("a.md", text)) == "City: Oslo North; Lost: 17\n\nCity: Riga\n\nBare"


@pytest.mark.parametrize("newline", ["\r", "\r\n", " \n"])
def test_front_matter_is_dropped_however_lines_end(newline):
    assert str(load("a.md", "---\nby-line: x\n---\nHello.".replace("\n", newline))) == "Hello."


def test_an_underline_is_no_paragraph_and_a_date_no_heading():
    paper = load("a.txt", "Results\n=======\n12 March 2024\n\nIt rained.")
    assert outline(paper) == [(["Results"], None, text) for text in ("12 March 2024", "It rained.")]


def test_a_rule_does_not_merge_the_paragraphs_of_a_file_without_blank_lines():
    paper = load("a.txt", "=====\nResults\n=====\nIt rained.\nIt snowed.")
    assert outline(paper) == [(["Results"], None, text) for text in ("It rained.", "It snowed.")]


def test_pages_that_could_not_be_read_are_named(caplog):
    assert str(load("half.pdf", pdf(line("Some text.", 700), PICTURE, ""))) == "Some text."
    assert "not read: 2, 3." in caplog.text


LONG_PAGE = "".join(line(f"Hive {n**5} was weighed.", 700 - 12 * n) for n in range(50))
PACKED_PAGE = zlib.compress(LONG_PAGE.encode())


@pytest.mark.parametrize(
    "page",
    [
        PACKED_PAGE[:300],
        PACKED_PAGE[:300] + bytes(40) + PACKED_PAGE[340:],
        LONG_PAGE[: LONG_PAGE.index("59049")],
    ],
    ids=["cut", "overwritten", "cut and unpacked"],
)
def test_a_page_that_is_read_in_part_is_named(page, caplog):
    paper = load("a.pdf", pdf(PACKED_PAGE, page, LONG_PAGE))
    assert "may be cut short: 2." in caplog.text
    assert {paragraph.page for paragraph in paper.paragraphs} == {1, 2, 3}


def test_a_pdf_that_is_cut_short_is_named_and_a_whole_one_is_not(caplog):
    whole = pdf(PACKED_PAGE, LONG_PAGE + line("Ring BT today.", 80))
    load("whole.pdf", whole)
    assert not caplog.text
    load("cut.pdf", whole[: whole.index(b"startxref")])
    assert "cut.pdf is cut short" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(PICTURE), "is scanned"),
        ("a.pdf", pdf(line("Secret.", 700), encrypted=True), "is encrypted"),
        ("a.pdf", pdf(line("Cut.", 700))[:90], "is damaged"),
        ("a.pdf", b"", "is damaged"),
        ("a.pdf", pdf(""), "blank or damaged"),
        (
            "a.pdf",
            pdf(PICTURE + "\n" + line("Scanned with a telephone on 2 May", 20)),
            "is scanned",
        ),
        ("a.txt", "\n", "no paragraphs"),
        ("a.docx", "PK", "is damaged"),
        ("a.doc", "PK", "Give a .pdf"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(name, content, cause):
    with pytest.raises(PaperError, match=cause):
        load(name, content)


def test_a_paragraph_is_built_as_in_ice():
    paragraph = Paragraph(sentences=["A.", "B."], sections=[], sectionType="back")
    assert {paragraph: 1}[Paragraph(["A.", "B."], section_type="back")] == 1
    assert not paragraph.is_body_paragraph()
    paper = Paper(paragraphs=[paragraph, Paragraph([])])
    assert (paper.nonempty_paragraphs(), list(paper.sentences())) == ([paragraph], ["A.", "B."])


@pytest.mark.parametrize(
    ("name", "link"),
    [("a.md", "[{}]({})"), ("a.rst", "`{} <{}>`__"), ("a.html", "<a href='{1}'>{0}</a>")],
)
def test_a_link_keeps_the_address_of_a_site_or_a_download(name, link):
    def read(words, url):
        return str(load(name, f"Get {link.format(words, url)} now."))

    for url in ("https://kiln.test/", "https://code.test/ann/kiln/releases/download/v1/kiln.zip"):
        assert read("Kiln", url) == f"Get Kiln ({url}) now."
    assert read("help", "mailto:ann@kiln.test") == "Get help (ann@kiln.test) now."
    for url in (
        "install.md",
        "#top",
        "https://rules.test/html/rfc7230#section-3",
        "https://kiln.test",
    ):
        assert read("kiln.test", url) == "Get kiln.test now."


MYST = """(use)=
# Use

```{contents}
:depth: 1
```

Call {func}`~kiln.fire`, as {ref}`the guide <guide>` says.

```{versionadded} 2.0
It **waits**.
```

:::{note}
:class: wide
It is hot.
:::

```{eval-rst}
.. function:: cool(hours)

   Opens the :class:`Door`.

.. kiln:example::

   if hot:
       cool(2)
```

```{code-block} python
:caption: a.py

print("{func}`x`")
```

```{r}
x <- 2 * 3 * 4
```
"""


def test_myst_loses_its_markup_and_keeps_its_code():
    assert [(titles, text) for titles, _, text in outline(load("a.md", MYST))] == [
        (["Use"], "Call kiln.fire, as the guide says."),
        (["Use"], "versionadded 2.0:"),
        (["Use"], "It waits."),
        (["Use"], "note: It is hot."),
        (["Use", "cool(hours)"], "Opens the Door."),
        (["Use"], "if hot:\n    cool(2)"),
        (["Use"], 'print("{func}`x`")'),
        (["Use"], "x <- 2 * 3 * 4"),
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("If {math}`a < b`, run {command}`git add <path>`.", "If a < b, run git add <path>."),
        ("It holds 10{sup}`3` rows.", "It holds 10^3 rows."),
        ("```{math} e = mc^2\n```", "e = mc^2"),
        ("```{csv-table} Prices\n:header: item, price\ntea, 3\n```", "item, price\ntea, 3"),
        (":::tip\n:warning: Do not open the door.\n:::", "Do not open the door."),
        (":::8080 is its address.", ":::8080 is its address."),
    ],
)
def test_myst_loses_no_words(source, text):
    assert text in str(load("a.md", source))


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", "```{confval} heat\n:default: 30\n:noindex:\nIn **degrees**.\n```\n\nEnd."),
        ("a.rst", ".. confval:: heat\n   :default: 30\n   :noindex:\n\n   In degrees.\n\nEnd."),
    ],
)
def test_a_setting_keeps_its_name_and_its_default(name, source):
    assert [(titles, text) for titles, _, text in outline(load(name, source))] == [
        (["heat"], "default: 30"),
        (["heat"], "In degrees."),
        (["Introduction"], "End."),
    ]


LISTED = "* - Clay\n  - Cone\n* - Red\n  - **4**\n\n    or 5\n* -\n  - 6\n"
INDENTED = textwrap.indent(LISTED, "   ")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", f"```{{list-table}} Heats\n:header-rows: 1\n\n{LISTED}```"),
        ("a.md", f"```{{list-table}} Heats\n---\nheader-rows: 1\n---\n{LISTED}```"),
        ("a.md", f":::{{list-table}} Heats\n:widths: 1 2\n:header-rows: 1\n\n{LISTED}:::"),
        ("a.rst", f".. list-table:: Heats\n   :header-rows: 1\n\n{INDENTED}"),
        ("a.rst", f".. list-table:: Heats\n   :header-rows: 1\n   :widths: 1 2 3\n\n{INDENTED}"),
    ],
)
def test_a_list_table_is_read_by_rows(name, source):
    found = outline(load(name, source + "\n\n- One\n- Two\n"))
    rows = ["Clay: Red; Cone: 4 or 5", "Cone: 6"]
    assert [text for _, _, text in found][:3] == ["Heats", *rows]
    assert "One" in found[3][2] and "Clay" not in found[3][2]
    assert "Red | 4 or 5" in str(load(name, source.replace("rows: 1", "rows: 0")))
