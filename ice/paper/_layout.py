"""Rebuild paragraphs and headings from where a PDF's lines stand, and how large they are."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, zip_longest

from ice._text import split_sentences
from ice.paper._block import Block
from ice.paper._paragraph import could_be_heading, heading_level

BREAK = "\x02"
"""Stands for a hyphen at the end of a line."""

_SENTENCE_END = re.compile(r"[.!?:。][\"”’)\]\d,–-]*$")
_NUMBERED_ITEM = re.compile(r"(\d{1,3}[.)]|\[\d{1,3}\]) ")
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*){BREAK} ?(\w*)")
_FIGURE = re.compile(r"\W*\d[\W\d]*")
_LARGER = 1.12  # Code and small capitals differ from the text around them by less.


@dataclass(frozen=True)
class Line:
    text: str
    page: int
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    in_margin: bool
    code: bool


def layout_blocks(pages: list[list[Line]]) -> list[Block]:
    """Return the paragraphs and headings, without page numbers, headers and footers."""
    if not (lines := _with_listings(_without_margins(pages))):
        return []
    layout = _Layout(lines)
    groups = _grouped(lines, layout)
    whole = _BROKEN_WORD.sub(" ", " ".join(line.text for line in lines)).lower()
    words = set(re.findall(r"\w+(?:-\w+)*", whole))
    blocks = []
    for group, following in zip_longest(groups, groups[1:]):
        if group[0].code:
            blocks.append(Block(_listing(group), page=group[0].page, kind="code"))
            continue
        text = _unbroken(" ".join(line.text for line in group), words)
        first = group[0]
        heads_table = following and following[0].size == first.size and _is_figures(following[0])
        tabular = bool(heads_table) or _is_figures(first)
        blocks.append(Block(text, layout.level(text, first, tabular), first.page))
    return blocks


def _with_listings(lines: list[Line]) -> list[Line]:
    """A typewriter's font is no sign of code in a lone line, or where all is set in it."""
    typed = sum(line.code for line in lines) > 0.8 * len(lines)
    runs = (list(run) for _, run in groupby(lines, lambda line: line.code))
    return [
        replace(line, code=False) if line.code and (typed or len(run) < 2) else line
        for run in runs
        for line in run
    ]


def _listing(lines: list[Line]) -> str:
    """Indent each line as it was drawn. A typewriter's letters are 0.6 of their size wide."""
    left = min(line.left for line in lines)
    indented = (
        " " * round((each.left - left) / max(0.6 * each.size, 1)) + each.text for each in lines
    )
    return "\n".join(indented).replace(BREAK, "-")


def _grouped(lines: list[Line], layout: "_Layout") -> list[list[Line]]:
    """Gather the lines of each block. A footnote or caption follows the paragraph that it cuts."""
    group = main = [lines[0]]
    groups = [group]
    for above, below in pairwise(lines):
        if above.code or below.code:
            if above.code != below.code:
                groups.append(group := [])
        elif layout.is_small(above) and layout.resumes(main[-1], below):
            group = main
        elif layout.starts_block(above, below):
            groups.append(group := [])
        group.append(below)
        if not (layout.is_small(below) or below.code):
            main = group
    return groups


def _without_margins(pages: list[list[Line]]) -> list[Line]:
    """Drop page numbers, and the headers and footers that recur from page to page."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.baseline)

    edges = [edge for page in pages for edge in _edges(page)]
    counts = Counter(map(shape, {line for edge in edges for run in edge for line in run}))
    # A run that reaches further in than the margin is the text's own.
    outer = [run for edge in edges for run in edge if all(line.in_margin for line in run)]
    dropped = {line for run in outer for line in run if counts[shape(line)] > 1}
    # Further in, a header could be the text's own first line, so it takes more to drop it.
    for (outermost, *rest), *_ in edges:
        usual = counts[shape(outermost)] >= max(2, len(pages) / 3) and len(rest) < 2
        if outermost.text.isdecimal() or (usual and not outermost.text.endswith(".")):
            dropped.add(outermost)
    return [line for page in pages for line in page if line not in dropped]


def _edges(page: list[Line]) -> Iterator[list[list[Line]]]:
    """Yield the runs of lines that gaps set apart at the foot, then the head, outermost first."""
    upwards = sorted(page, key=lambda line: line.baseline)
    for lines in (upwards[:5], upwards[:-6:-1]):
        gaps = [
            position
            for position, (outer, inner) in enumerate(pairwise(lines), 1)
            if abs(outer.baseline - inner.baseline) > 1.8 * outer.size
        ]
        if gaps:
            yield [lines[start:end] for start, end in pairwise([0, *gaps])]


class _Layout:
    """How one document sets its text."""

    def __init__(self, lines: list[Line]) -> None:
        sizes: Counter[float] = Counter()
        for line in lines:
            sizes[line.size] += len(line.text)
        [(self.body, _)] = sizes.most_common(1)
        self.larger = sorted((size for size in sizes if size > self.body * _LARGER), reverse=True)
        # Lines that stop in mid-sentence show the spacing within a paragraph.
        drops = [
            (above.baseline - below.baseline) / above.size
            for above, below in pairwise(lines)
            if above.baseline > below.baseline and above.size > 0 and below.text[0].islower()
        ]
        self.spacing = statistics.median_low(drops or [1.2])
        self.marks_headings = any(
            self.stands_out(line) and heading_level(line.text) for line in lines
        )

    def stands_out(self, line: Line) -> bool:
        return line.size in self.larger or (line.bold and line.size >= self.body)

    def is_small(self, line: Line) -> bool:
        return line.size < 0.95 * self.body

    def resumes(self, last: Line, line: Line) -> bool:
        """Say whether the main text, which stopped at `last`, goes on in a new page or column."""
        turned = line.page == last.page + 1 or (
            line.page == last.page and line.baseline > last.baseline
        )
        return turned and not self.is_small(line) and not self.starts_block(last, line)

    def worded_level(self, text: str, first: Line) -> int | None:
        """Where headings stand out, a plain "3. Hive Press" is an item, a note or a reference."""
        level = heading_level(text)
        plain = self.marks_headings and not self.stands_out(first) and not text.isupper()
        return None if level == 1 and plain and text[0].isdigit() else level

    def level(self, text: str, first: Line, tabular: bool) -> int | None:
        if (level := self.worded_level(text, first)) or tabular or not could_be_heading(text):
            return level
        if first.size in self.larger:
            return 1 if first.size in self.larger[:2] else 2
        return 3 if self.stands_out(first) else None

    def starts_block(self, above: Line, below: Line) -> bool:
        drop = above.baseline - below.baseline
        spaced = drop > 1.25 * self.spacing * above.size
        if self.is_small(below) and not self.is_small(above) and (spaced or drop < 0):
            return True
        if above.text.endswith(BREAK):
            return False
        ended = _ends_sentence(above.text)
        if below.text[0] == "•" or (ended and _NUMBERED_ITEM.match(below.text)):
            return True
        smaller, bigger = sorted([above.size, below.size])
        runs_on = not ended and not self.stands_out(above)
        if bigger > smaller * (_LARGER if runs_on else 1.08) or above.bold != below.bold:
            return True
        if self.worded_level(above.text, above) and not below.text[0].islower():
            # Unless it is a long heading, going on in its own type.
            goes_on = drop > 0 and not spaced and self.stands_out(below)
            return not goes_on or bool(heading_level(below.text))
        if above.page != below.page or drop < -above.size:  # A new page or column.
            return ended or bool(self.worded_level(below.text, below))
        indented = below.left - above.left > 0.8 * above.size
        # The line above had room for the next word, so it was broken on purpose.
        short = below.right - above.right > 0.6 * above.size * (len(below.text.split()[0]) + 3)
        return spaced or (ended and (indented or short))


def _ends_sentence(text: str) -> bool:
    if text.endswith("."):  # Perhaps only as "Dr." does.
        return len(split_sentences(f"{text.split()[-1]} Next")) > 1
    return bool(_SENTENCE_END.search(text))


def _is_figures(line: Line) -> bool:
    cells = line.text.split()
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) >= max(2, len(cells) / 2)


def _unbroken(text: str, words: set[str]) -> str:
    """Join broken words, keeping a hyphen that belongs, as far as the document's `words` show."""

    def join(match: re.Match[str]) -> str:
        start, end = match.groups()
        name = (end[:1].isupper() and not start.isupper()) or re.search(r"\d", start[-1:] + end[:1])
        halves = all(len(half) > 2 and half.lower() in words for half in (start, end))
        compound = f"{start}-{end}".lower() in words or halves
        kept = name or (compound and f"{start}{end}".lower() not in words)
        return f"{start}-{end}" if kept else start + end

    return _BROKEN_WORD.sub(join, text).replace(f"{BREAK} ", "").replace(BREAK, "")
