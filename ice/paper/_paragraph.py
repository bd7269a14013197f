"""Paragraphs, and the sections that headings put them in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Literal, TypeAlias

from ice._text import split_sentences
from ice.paper._block import Block

SectionType: TypeAlias = Literal["abstract", "main", "back"]

_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.?\s+([^\W\da-z].*)")
_BACK = "references|bibliography|acknowledge?ments?|works cited"
_USUAL = (
    "abstract|introduction|background|related work|(materials and )?methods?"
    f"|results( and discussion)?|discussion|conclusions?|appendix( [A-Z])?|{_BACK}"
)
_DATE = re.compile(r"\d{1,2}\.? [A-Z]\w+,? \d{4}")
_LONGEST_HEADING = 120


@dataclass(frozen=True)
class Section:
    title: str
    number: str | None = None


@dataclass(init=False)
class Paragraph:
    """`sections` run from the outermost in. `page` counts a PDF's pages, or slides, from 1."""

    sentences: list[str]
    sections: list[Section]
    section_type: SectionType
    page: int | None
    _place = Block("")  # Where it was read, for a citation. It is no field, so traces leave it out.

    def __init__(
        self,
        sentences: Iterable[str],
        sections: Iterable[Section] = (),
        section_type: SectionType = "main",
        page: int | None = None,
        *,
        sectionType: SectionType | None = None,  # ICE's spelling.
    ) -> None:
        self.sentences = list(sentences)
        self.sections = list(sections)
        self.section_type = sectionType or section_type
        self.page = page

    def __str__(self) -> str:
        return " ".join(self.sentences)

    def __hash__(self) -> int:
        return hash(tuple(self.sentences))

    def is_empty(self) -> bool:
        return not str(self).strip()

    def is_body_paragraph(self) -> bool:
        """Say whether it is in the abstract or the main text, and not among the references."""
        return self.section_type != "back"


def could_be_heading(text: str) -> bool:
    """Rule out what is long, ends as a sentence does, or is a line of a table of contents."""
    short = 0 < len(text) <= _LONGEST_HEADING
    return short and text[-1] not in ".,;!" and "...." not in text.replace(" ", "")


def heading_level(text: str) -> int | None:
    """Recognise a heading by its words alone: "2.1 Methods", but not "12 patients died."."""
    if not could_be_heading(text) or _DATE.fullmatch(text):
        return None
    if re.fullmatch(_USUAL, text.rstrip(":"), re.IGNORECASE):
        return 1
    numbered = _NUMBERED.fullmatch(text)
    return numbered[1].count(".") + 1 if numbered else None


def outlined(blocks: Iterable[Block]) -> Iterator[tuple[dict[int, str], Block]]:
    """Yield each block of text with the headings that are open where it stands, by level."""
    filled = (block for block in blocks if block.text.strip() or block.level)
    opened: dict[int, str] = {}
    for block, following in pairwise(chain(filled, [None])):
        assert block
        if not block.level:
            yield opened, block
            continue
        outer = {level: heading for level, heading in opened.items() if level < block.level}
        heading = " ".join(block.text.split())
        # With nothing under it, it is a title or an item of a list, whose words would be lost.
        heads_something = following and (not following.level or following.level > block.level)
        if not heading:
            opened = outer
        elif heads_something or re.fullmatch(_USUAL, _section(heading).title, re.IGNORECASE):
            opened = {**outer, block.level: heading}
        else:
            yield opened, block


def paragraphs(blocks: Iterable[Block]) -> Iterator[Paragraph]:
    for headings, block in outlined(blocks):
        titles = [block.label] if block.kind == "record" else headings.values()
        sections = [_section(title) for title in titles if title] or [Section("Introduction")]
        code = block.kind == "code"
        text = [block.text.strip("\n")] if code else split_sentences(" ".join(block.text.split()))
        paragraph = Paragraph(text, sections, _type(sections), block.page)
        paragraph._place = replace(block, text="", level=None)
        yield paragraph


def blocks_of(paragraphs: Iterable[Paragraph]) -> Iterator[tuple[list[str], Block]]:
    """Return to blocks, each with the titles of its sections."""
    for paragraph in paragraphs:
        block = replace(paragraph._place, text=str(paragraph), page=paragraph.page)
        yield [section.title for section in paragraph.sections], block


def _section(heading: str) -> Section:
    numbered = _NUMBERED.fullmatch(heading)
    return Section(numbered[2], numbered[1]) if numbered else Section(heading.rstrip(":"))


def _type(sections: list[Section]) -> SectionType:
    titles = [section.title.lower() for section in sections]
    if any(re.fullmatch(_BACK, title) for title in titles):
        return "back"
    return "abstract" if "abstract" in titles else "main"
