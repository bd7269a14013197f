"""Print a reply as it arrives, breaking lines between words."""

import math
import re
import shutil
import sys

from rich.cells import cell_len

from ice._text import printable

_LONGEST_WORD = 20


class ReplyPrinter:
    """In a terminal, holds back the last word until it is whole. Elsewhere it changes nothing."""

    def __init__(self) -> None:
        self._width = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
        self._column = 0
        self._held = ""

    def write(self, chunk: str) -> None:
        *words, self._held = re.split(r"(?<=\s)(?=\S)|(?<=\n)", self._held + chunk)
        if len(self._held) > _LONGEST_WORD or self._width == math.inf:
            words, self._held = [*words, self._held], ""
        for word in words:
            self._print(word)

    def close(self) -> None:
        self._print(self._held + "\n")

    def _print(self, word: str) -> None:
        word = printable(word)
        if self._column and self._column + cell_len(word) > self._width:
            word, self._column = "\n" + word, 0
        self._column = 0 if word.endswith("\n") else self._column + cell_len(word)
        print(word, end="", flush=True)
