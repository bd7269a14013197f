import io
import json
import textwrap
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from ice.paper import Paper, PaperError
from ice.search import Hit, retrieve
from tests.support.pdf_writer import line, pdf

OFFICE = "http://schemas.openxmlformats.org"
RELATIONS = f"{OFFICE}/officeDocument/2006/relationships"


def outline(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [(" > ".join(s.title for s in p.sections), str(p)) for p in Paper.load(name).paragraphs]


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def word(body):
    space = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main"'
    return zipped(
        {"word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>"}
    )


def said(text, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


CODE = "fire(\n\n    slowly)"
ROWS = [("Clay", "Cone", "Hours"), ("Red", "4", "8")]
CELLS = [
    {"cell_type": "markdown", "source": ["# Kiln\n", "Load it.\n", "## Firing"]},
    {"cell_type": "code", "source": CODE, "outputs": []},
    {"cell_type": "markdown", "source": "Clay|Cone|Hours\n-|-|-\nRed|4|8"},
]
SAME = {
    "a.md": f"# Kiln\nLoad *it*.\n## Firing {{#f}}\n```py\n{CODE}\n```\n{CELLS[2]['source']}",
    "a.ipynb": json.dumps({"cells": CELLS}),
    "a.HTM": "<title>x</title><nav>Home</nav><h1>Kiln<a href='#k'>¶</a></h1><script>go()</script>"
    f"<div>Load <b>it</b>.<h2>Firing</h2><pre>{CODE}</pre></div>"
    "<table><tr><th>Clay<th>Cone<th>Hours<tr><td>Red<td>4<td>8</table>",
    "a.rst": "Kiln\n====\n\nLoad :ref:`it <k>`.\n\nFiring\n------\n\n.. code-block:: python\n"
    f"   :caption: x\n\n{textwrap.indent(CODE, '   ')}\n\n"
    "==== ==== =====\nClay Cone Hours\n==== ==== =====\nRed  4    8\n==== ==== =====\n",
}
EXPECTED = [
    ("Kiln", "Load it."),
    ("Kiln > Firing", CODE),
    ("Kiln > Firing", "Clay: Red; Cone: 4; Hours: 8"),
]


@pytest.mark.parametrize("name", SAME)
def test_each_markup_gives_the_same_paragraphs(name):
    assert outline(name, SAME[name]) == EXPECTED


def test_word_has_headings_and_tables():
    rows = ("".join(f"<w:tc>{said(cell)}</w:tc>" for cell in row) for row in ROWS)
    table = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    body = said("Kiln", "Heading1") + said("Load it.") + said("Firing", "Heading2") + table
    assert outline("a.docx", word(body)) == EXPECTED[::2]


def test_word_keeps_code_that_only_its_font_marks_and_an_exponent():
    run = "<w:r><w:rPr>{}</w:rPr><w:t xml:space='preserve'>{}</w:t></w:r>".format
    code = (run("<w:rFonts w:ascii='Consolas'/>", text) for text in ("fire(", "    slowly)"))
    power = run("", "Heat to 10") + run("<w:vertAlign w:val='superscript'/>", 3)
    body = "".join(f"<w:p>{runs}</w:p>" for runs in (power, *code))
    assert [text for _, text in outline("a.docx", word(body))] == [
        *("Heat to 10^3", "fire(\n    slowly)")
    ]


async def test_a_title_heads_every_section_and_is_no_passage():
    body = said("Pottery", "Heading1") + said("Kiln", "Heading1") + said("Load it.")
    Path("a.docx").write_bytes(word(body))
    assert [hit.title for hit in await retrieve("pottery", within="a.docx")] == [
        "a > Pottery > Kiln"
    ]


async def test_each_slide_is_cited_as_shown_with_its_notes():
    shape = "<sp><ph type='{}'/><p><r><t>{}</t></r></p></sp>".format
    shown = [("Kiln", "Load it."), ("Kiln", "Light it."), ("Never open it hot", ""), ("", "")]
    listed = "".join(f"<sldId r:id='{n}'/>" for n in (3, 2, 1, 0))
    targets = "".join(f"<r Id='{n}' Target='{'/ppt/' * (n % 2)}slides/{n}.xml'/>" for n in range(4))
    parts = {
        "ppt/presentation.xml": f"<p xmlns:r='{RELATIONS}'><sldIdLst>{listed}</sldIdLst></p>",
        "ppt/_rels/presentation.xml.rels": f"<R>{targets}</R>",
        "ppt/notesSlides/1.xml": f"<notes>{shape('body', 'Wear gloves.')}</notes>",
    }
    for n, (title, text) in enumerate(reversed(shown)):
        shapes = shape("body", text) + shape("title", title) + shape("sldNum", 7)
        notes = "<r Id='n' Target='../notesSlides/1.xml'/>" * (text == "Load it.")
        parts[f"ppt/slides/{n}.xml"] = f"<sld>{shapes}</sld>"
        parts[f"ppt/slides/_rels/{n}.xml.rels"] = f"<R>{notes}</R>"
    Path("a.pptx").write_bytes(zipped(parts))
    assert set(await retrieve("it", within="a.pptx")) == {
        Hit("a > Kiln", "Load it.\n\nWear gloves.", "a.pptx#slide=1"),
        Hit("a > Kiln", "Light it.", "a.pptx#slide=2"),
        Hit("a", "Never open it hot", "a.pptx#slide=3"),
    }


def test_a_workbook_shows_percentages_and_leading_zeros():
    book = openpyxl.Workbook()
    book.active.append((0.07, 1234))
    book.active["A1"].number_format, book.active["B1"].number_format = "0.0%", "00000"
    book.save(data := io.BytesIO())
    assert outline("a.xlsx", data.getvalue()) == [("Sheet", "7% | 01234")]


def test_a_workbook_shows_no_day_that_its_cell_hides_and_no_code_for_a_line_break():
    book = openpyxl.Workbook()
    book.active.append((datetime(2024, 3, 1), "hot_x000D_\nkiln"))
    book.active["A1"].number_format = "mmm-yy"
    book.save(data := io.BytesIO())
    assert outline("a.xlsx", data.getvalue()) == [("Sheet", "2024-03 | hot kiln")]


def test_code_in_a_pdf_keeps_its_lines_but_a_typed_page_is_prose():
    code = line("if hot:", 660, code=True) + line("wait", 648, x=96, code=True)
    page = line("Fire it so:", 690) + code + line("That is all.", 620)
    assert [text for _, text in outline("a.pdf", pdf(page))] == [
        *("Fire it so:", "if hot:\n    wait", "That is all.")
    ]
    typed = line("The kiln was", 660, code=True) + line("still hot.", 648, code=True)
    assert outline("a.pdf", pdf(typed))[0][1] == "The kiln was still hot."


def test_a_workbook_may_have_a_title_above_its_header():
    book = openpyxl.Workbook()
    for row in [("Firings",), (), ("Day", "Cone", "Cost"), (datetime(2024, 3, 1), 4, 0.1 + 0.2)]:
        book.active.append(row)
    book.save(data := io.BytesIO())
    assert outline("a.xlsx", data.getvalue()) == [
        ("Sheet", "Firings"),
        ("Sheet", "Day: 2024-03-01; Cone: 4; Cost: 0.3"),
    ]


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_csv_has_any_separator(separator):
    text = "Firings\r\n\r\n" + "\r\n".join(separator.join(row) for row in ROWS)
    assert [text for _, text in outline("a.csv", text)] == ["Firings", EXPECTED[2][1]]


def test_a_sheets_header_may_have_two_rows():
    assert outline("a.csv", "Batch,Firing,\nClay,Cone,Hours\nRed,4,8")[0][1] == (
        "Batch Clay: Red; Firing Cone: 4; Firing Hours: 8"
    )


def test_a_cell_that_spans_rows_is_in_each_and_two_plain_columns_have_no_header():
    page = (
        "<table><tr><th>Clay<th>Cone<tr><td rowspan=2>Red<td>4<tr><td>6</table>"
        "<table><tr><td>Colour<td>Red<tr><td>Weight<td>3 kg</table>"
    )
    assert [text for _, text in outline("a.html", page)] == [
        *("Clay: Red; Cone: 4", "Clay: Red; Cone: 6", "Colour | Red", "Weight | 3 kg")
    ]


def test_a_page_is_read_in_the_encoding_that_it_declares():
    page = "<meta charset=windows-1251><p>Печь остыла.".encode("cp1251")
    assert outline("a.html", page)[0][1] == "Печь остыла."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", "Keys\n====\n\n.. py:data:: HEAT\n\n   Default: 9\n\nThat is all.\n"),
        ("a.html", "<h1>Keys</h1><dl><dt id=h>HEAT<dd>Default: 9</dl><p>That is all."),
    ],
)
def test_what_a_manual_defines_heads_its_own_text_only(name, text):
    assert outline(name, text) == [("Keys > HEAT", "Default: 9"), ("Keys", "That is all.")]


def test_a_document_cannot_pull_in_another_file():
    Path("other.txt").write_text("Private.")
    Path("docutils.conf").write_text("[general]\nfile_insertion_enabled: yes\n")
    text = "Hello.\n\n.. include:: other.txt\n\n.. csv-table::\n   :file: other.txt\n"
    assert "Private" not in str(outline("a.rst", text))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", word(" " * 2**24), "unpacks to 16 MB"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0 and so on", "is encrypted"),
        ("a.pptx", zipped({"other": ""}), "is damaged"),
        ("a.ipynb", "{", "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(name, content, cause):
    with pytest.raises(PaperError, match=cause):
        outline(name, content)


@pytest.mark.parametrize("lefts", [(60, 330), (40, 230, 420)])
def test_columns_drawn_row_by_row_are_read_downwards(lefts):
    text = " ".join(f"the ferry calls at island {number} and" for number in range(14))
    lines = textwrap.wrap(text, 32)
    height = -(-len(lines) // len(lefts))
    placed = sorted((n % height, lefts[n // height], each) for n, each in enumerate(lines))
    page = "".join(line(each, 680 - 13 * row, x=x, size=10) for row, x, each in placed)
    assert " ".join(text for _, text in outline("a.pdf", pdf(page))) == text


def test_a_table_in_a_pdf_is_read_across():
    rows = [(f"Ferry number {n} to the islands", f"Leaves the north quay at {n}") for n in range(5)]
    page = "".join(
        line(cell, 680 - 13 * number, x=x, size=10)
        for number, row in enumerate(rows)
        for cell, x in zip(row, (60, 330), strict=True)
    )
    assert " ".join(rows[2]) in outline("a.pdf", pdf(page))[0][1]


def test_a_stamp_up_the_margin_is_no_heading():
    stamp = "BT /F1 20 Tf 0 1 -1 0 32 240 Tm (arXiv:0000.00000v1 [q-bio.PE]) Tj ET\n"
    first = line("1 Swifts", 690, size=14) + line("We counted the swifts of one whole town.", 660)
    assert outline("a.pdf", pdf(first + stamp, line("Later counts were lower.", 660)))[1:] == [
        ("Swifts", "Later counts were lower.")
    ]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.md", "It holds 10<sup>3</sup> pots<sup>a</sup>.", "It holds 10^3 potsa."),
        ("a.rst", "It holds 10\\ :sup:`3` pots.", "It holds 10^3 pots."),
        ("a.md", "Run <kbd>fire</kbd> <file> now.", "Run fire <file> now."),
        ("a.md", "It costs <del>10</del> 8.", "It costs ~~10~~ 8."),
        ("a.html", "<p>It costs <s>10</s> 8.", "It costs ~~10~~ 8."),
        ("a.html", "<p>Press <button>Fire</button>.</p><button>Copy</button>", "Press Fire."),
        ("a.html", "<table><tr><td>Glazed<td><img alt=No></table>", "Glazed | No"),
        ("a.html", "<ol start=4><li>Load.<li>Fire.</ol>", "4. Load.\n5. Fire."),
        ("a.rst", "4. Load.\n5. Fire.", "4. Load.\n5. Fire."),
    ],
)
async def test_markup_that_carries_meaning_is_kept(name, content, text):
    Path(name).write_text(content)
    assert [hit.text for hit in await retrieve(text, within=name)] == [text]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<h2><button>Firing</button></h2><div>It takes a day.</div>"),
        ("a.md", '---\nlayout: page\ntitle: "Firing"\n---\nIt takes a day.'),
        ("a.md", "---\ntitle: Other\n---\n\n# Firing\nIt takes a day."),
    ],
)
def test_a_heading_may_be_in_a_button_or_in_front_matter(name, content):
    assert outline(name, content) == [("Firing", "It takes a day.")]
