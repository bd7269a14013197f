"""Stored values on one line, and cut down to what a page can take."""

import re
from collections.abc import Iterator, Mapping

from ice._text import printable, shorten
from ice._values import MARK, Plain

WIDTH = 160
MAX_TEXT = 20_000
MAX_CHARACTERS = 400_000
_MAX_EXACT_INTEGER = 2**53
_LONG_FRACTION = re.compile(r"(\.0*\d{4})\d{5,}")


def preview(value: Plain, width: int = WIDTH) -> str:
    """Show a string as it is, and the start of anything else as Python would write it."""
    text = value if isinstance(value, str) and value.strip() else ""
    for piece in () if text else _pieces(value, width):
        text += piece
        if len(text) > width:
            break
    return shorten(printable(shorten(text, width)), width)


def preview_end(text: str) -> str:
    """Show the end of a prompt, since prompts start alike."""
    line = " ".join(text[-WIDTH * 8 :].split())
    return printable(line if len(line) <= WIDTH else "…" + line[1 - WIDTH :])


def preview_input(args: Mapping[str, Plain]) -> str:
    """Show what tells this call from others: its question, or else its plain arguments."""
    if "question" in args:
        return preview(said(args["question"]))
    values = [said(value) for name, value in args.items() if name not in ("self", "cls")]
    simple = [value for value in values if isinstance(value, (str, int, float)) and value != ""]
    if not values or values[0] not in simple:
        simple = [value for value in values[:1] if not _is_object(value) or not simple] + simple
    return shorten(", ".join(map(preview, simple)), WIDTH)


def preview_expected(expected: Plain) -> str:
    """Show an expected answer, or the first few that are accepted."""
    accepted = expected if isinstance(expected, list) else [expected]
    return " | ".join(preview(each) for each in accepted[:8] if each is not None)


def said(value: Plain) -> Plain:
    """Return the text of a message, of a conversation's last one, or of a string that was cut."""
    if isinstance(value, dict) and value.get(MARK) == "cut":
        return value.get("start", value)
    last = value[-1] if isinstance(value, list) and value else value
    if isinstance(last, dict) and "content" in last and last.keys() & {"role", "action"}:
        return last["content"]
    return value


def _is_object(value: Plain) -> bool:
    return isinstance(value, dict) and value.get(MARK) == "object"


def _pieces(value: Plain, width: int) -> Iterator[str]:
    if isinstance(value, str):
        yield repr(value[:width])
    elif isinstance(value, dict) and MARK in value:
        if value[MARK] == "dict":
            yield "{"
            for index, (key, item) in enumerate(value["items"]):
                yield f"{', ' if index else ''}{preview(key)}: "
                yield from _pieces(item, width)
            yield "}"
        elif value[MARK] == "bytes" and isinstance(value.get("hex"), str):
            yield repr(bytes.fromhex(value["hex"][: 2 * width]))
        elif "start" in value or "items" in value:
            yield from _pieces(value.get("start", value.get("items")), width)
        else:
            name = f"<{value.get('type', value[MARK])}>"
            yield str(value.get("repr") or value.get("hex") or name)[: width + 1]
    elif isinstance(value, (list, dict)):
        named = isinstance(value, dict)
        yield "{" if named else "["
        for index, item in enumerate(value):
            yield (", " if index else "") + (f"{item[:width]}: " if named else "")
            yield from _pieces(value[item] if named else item, width)
        yield "}" if named else "]"
    else:  # Digits are dropped, never rounded: 0.99999 is not 1.0.
        yield _LONG_FRACTION.sub(r"\1…", repr(value))


class Cutter:
    """Makes values ready for the page. Unless they are wanted `whole`, it cuts the long ones."""

    def __init__(self, whole: bool) -> None:
        self.cut = False
        self._whole = whole
        self._left = 0

    def __call__(self, value: Plain) -> Plain:
        self._left = MAX_CHARACTERS
        return self._copy(value)

    def _copy(self, value: Plain) -> Plain:
        self._left -= 8
        if isinstance(value, str):
            self._left -= min(len(value), MAX_TEXT)
            if self._whole or len(value) <= MAX_TEXT:
                return value
            self.cut = True
            return {MARK: "more", "start": value[:MAX_TEXT], "length": len(value)}
        if isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER:
            return {MARK: "int", "repr": str(value)}  # JavaScript would round it.
        if isinstance(value, float) and value.is_integer():
            return {MARK: "float", "repr": repr(value)}  # JavaScript would drop the point.
        if isinstance(value, list):
            return self._items(value)
        if isinstance(value, dict):
            if value.get(MARK) == "bytes" and isinstance(digits := value.get("hex"), str):
                shown = repr(bytes.fromhex(digits[: 2 * MAX_TEXT]))
                return {MARK: "bytes", "repr": shown + "…" * (len(digits) > 2 * MAX_TEXT)}
            if any(map(str.isdigit, value)):  # JavaScript would put these keys first, in order.
                return {MARK: "dict", "items": self._items([*map(list, value.items())])}
            items = self._items(list(value.values()))
            keys = list(value)[: len(items)]
            if items and _is_rest(items[-1]):
                keys[-1] = "…"
            return dict(zip(keys, items, strict=True))
        return value

    def _items(self, items: list[Plain]) -> list[Plain]:
        kept: list[Plain] = []
        for item in items:
            if self._left < 0 and not self._whole and len(kept) >= 8:
                self.cut = True
                return [*kept, {MARK: "rest", "length": len(items) - len(kept)}]
            kept.append(self._copy(item))
        return kept


def _is_rest(value: Plain) -> bool:
    return isinstance(value, dict) and value.get(MARK) == "rest"
