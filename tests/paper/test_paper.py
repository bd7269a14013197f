from pathlib import Path

import pytest

from ice.paper import Paper, PaperError, Paragraph, Section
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


def test_pages_that_could_not_be_read_are_named(caplog):
    assert str(load("half.pdf", pdf(line("Some text.", 700), PICTURE, ""))) == "Some text."
    assert "not read: 2, 3." in caplog.text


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
        ("a.docx", "PK", "Give a .pdf"),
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
