"""What a row asks, which options it offers, and what it expects."""

import ast
import contextlib
import json
import re
import string
from collections.abc import Collection, Iterable, Mapping

from ice._values import UNKNOWN, Plain, as_text, capture
from ice.evals._columns import by_key, column_key, is_blank

# The first that a file has wins. Beside `expected`, as in our own output, `answer` is a model's.
ANSWERS = (
    *("expected", "expectedanswer", "expectedoutput", "goldanswer", "correctanswer"),
    *("referenceanswer", "groundtruth", "answer", "answers", "target", "gold", "ideal"),
    "answerkey",
)
QUESTIONS = ("question", "input", "messages")
OPTIONS = ("choices", "options")

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_LISTED = re.compile(r"^ *\(?([A-Z])[).] +(.+)$", re.MULTILINE)


def find_answer(keys: Collection[str], inputs: Iterable[str]) -> str | None:
    """Return the key of the column of expected answers, going by its name."""
    # In `translate(text, target)`, the column `target` is an input.
    taken = {"target"} & set(map(column_key, inputs))
    return next((key for key in ANSWERS if key in keys and key not in taken), None)


def expected_of(row: Mapping[str, Plain], column: str | None, inputs: Iterable[str]) -> Plain:
    """Return what a column expects of a row, or None if its cell is empty."""
    cells = by_key(row)
    cell = cells.get(column_key(column) if column else find_answer(cells, inputs) or "")
    return None if is_blank(cell) or (found := expected_in(cell)) == [] else found


def expected_in(cell: Plain) -> Plain:
    """Return the answer in a cell, or the list of accepted ones that it spells out."""
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):  # SQuAD, on the Hub
        return cell["text"] or [UNKNOWN, ""]
    if isinstance(cell, str) and (
        squad := re.match(r"\{'text': array\((\[.*?\]),\s+dt", cell, re.S)
    ):
        return [UNKNOWN, ""] if squad[1] == "[]" else list_in(squad[1])  # The same, saved as CSV.
    return list_in(cell)


def list_in(cell: Plain) -> Plain:
    """Return the list of texts in a cell, as JSON, pandas or NumPy writes one, or else the cell."""
    if not (isinstance(cell, str) and re.match(r"""\[\s*["']""", cell)):
        return cell
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        # NumPy writes no commas, so Python would join the texts into one.
        if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED.pattern})\s*)*+\]", cell, re.DOTALL):
            return [ast.literal_eval(text) for text in _QUOTED.findall(cell)]
        if isinstance(texts := ast.literal_eval(cell), list):
            return capture(texts, whole=True)
    return cell


def accepted(expected: Plain) -> list[str]:
    return [as_text(each) for each in (expected if isinstance(expected, list) else [expected])]


def options_in(cells: Mapping[str, Plain]) -> dict[str, str]:
    """Return the options that a row, by its columns' keys, holds beside its question."""
    found = next((list_in(cells[key]) for key in OPTIONS if key in cells), None)
    if isinstance(found, str) and re.fullmatch(r"\[[-\d., ]+\]", found):
        found = re.findall(r"[-\d.]+", found)
    elif isinstance(found, dict):  # ARC has texts and labels; others have a text for each letter.
        found = found.get("text") or [*found.values()] * ([*found][:2] == ["A", "B"])
    elif found is None and cells.keys() >= {"question", "a", "b", "c", "d"}:
        found = [cells[key] for key in "abcdefghij" if not is_blank(cells.get(key))]
    if not (isinstance(found, list) and 1 < len(found) <= len(string.ascii_uppercase)):
        return {}
    return dict(zip(string.ascii_uppercase, map(as_text, found), strict=False))


def offered(row: Mapping[str, Plain], expected: Plain) -> dict[str, str]:
    """Return a row's options by their letters, whether its question lists them or not."""
    return options_in(by_key(row)) or dict(_LISTED.findall(question_in(row, expected)))


def with_options(question: str, options: Mapping[str, str]) -> str:
    """Return a question that lists its options, unless it does already."""
    if not options or len(_LISTED.findall(question)) >= len(options):
        return question
    return "\n".join([question, "Options:", *(f"({k}) {text}" for k, text in options.items())])


def question_in(row: Mapping[str, Plain], expected: Plain) -> str:
    """Return a row's question with its options. With no such column, its longest text serves."""
    cells = by_key(row)
    if (key := next((key for key in QUESTIONS if key in cells), None)) is not None:
        return with_options(as_text(spoken(cells[key])), options_in(cells))
    texts = [value for value in row.values() if isinstance(value, str) and value != expected]
    return max(texts, key=len, default="")


def is_chat(cell: Plain) -> bool:
    return (
        isinstance(cell, list)
        and bool(cell)
        and all(isinstance(each, dict) and each.keys() >= {"role", "content"} for each in cell)
    )


def spoken(cell: Plain) -> Plain:
    """Return chat messages as text: a lone message as it is, and several as a transcript."""
    if not is_chat(cell):
        return cell
    texts = [_content(message["content"]) for message in cell]
    turns = (f"{as_text(m['role']).title()}: {text}" for m, text in zip(cell, texts, strict=True))
    return texts[0] if len(texts) == 1 else "\n\n".join(turns)


def _content(content: Plain) -> str:
    parts = content if isinstance(content, list) else [content]
    return "\n".join(as_text(p.get("text", p) if isinstance(p, dict) else p) for p in parts)
