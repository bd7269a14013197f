"""Say whether an object that differs from the recorded one is another, or the same in a new run."""

import contextlib
import functools
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, Literal

from ice.replay._recorded import Recorded
from ice.store import Call, Function
from ice.trace import Effect, differences, traits_by_hash

_WORD = re.compile(r"[^\W_]+")
_LOOKS_GENERATED = re.compile(r"\d|^tmp|.{12}")


class Objects:
    """Compares the owners of live effects with those of recorded ones."""

    def __init__(self, recorded: Recorded, module: str) -> None:
        self._run = recorded.run
        self._module = module
        self._renewed: set[tuple[str, str, str]] = set()
        self.parted = False
        """Whether the replay has left the record, so that a like call may be another object's."""
        self._edited = False
        self._noted: set[int] = set()

    def note(self, recorded: Function, live: Callable[..., Any]) -> None:
        """See a traced function that has moved, or been edited."""
        if recorded.id not in self._noted:
            self._noted.add(recorded.id)
            with contextlib.suppress(OSError, TypeError):
                self._edited |= recorded.source != textwrap.dedent(inspect.getsource(live))

    def are_same(self, recorded: Call, live: Call) -> bool:
        """Say whether they differ in nothing but what this replay has seen to be renewed."""
        return differences(recorded.owner, live.owner) <= self._renewed

    def judge(
        self, recorded: Call, live: Call, effect: Effect
    ) -> Literal["same", "other", "unsure"]:
        """Decide on a difference. An id that is new in each run does not make another object."""
        found = differences(recorded.owner, live.owner) - self._renewed
        if self.parted or self._edited or self._files_changed:
            traits = traits_by_hash(effect.function, effect.request, self._module)
            if not all(self._is_generated(traits.get(what)) for what, _, _ in found):
                return "other"
            if self.parted:
                return "unsure"
        self._renewed |= found
        return "same"

    def _is_generated(self, value: Hashable) -> bool:
        return any(_LOOKS_GENERATED.search(w) and w not in self._written for w in _words(value))

    @functools.cached_property
    def _files(self) -> list[Path]:
        """The user's code that is loaded: what lies beside the recipe, or in the run's folder."""
        own = getattr(sys.modules.get(self._module), "__file__", None)
        folders = [Path(own).parent if own else Path.cwd(), self._run.folder or Path.cwd()]
        names = (getattr(each, "__dict__", {}).get("__file__") for each in [*sys.modules.values()])
        files = (Path(name) for name in names if name and "site-packages" not in name)
        return [file for file in files if any(map(file.is_relative_to, folders)) and file.is_file()]

    @functools.cached_property
    def _files_changed(self) -> bool:
        if self._run.imported:  # The times of another checkout say nothing.
            return False
        in_a_notebook = not hasattr(sys.modules.get(self._module), "__file__")
        return in_a_notebook or any(f.stat().st_mtime > self._run.started for f in self._files)

    @functools.cached_property
    def _written(self) -> set[str]:
        words: set[str] = set()
        for file in self._files:
            with contextlib.suppress(OSError):
                words.update(_WORD.findall(f"{file} {file.read_text(errors='replace')}"))
        return words


def _words(value: Hashable) -> Iterator[str]:
    if isinstance(value, str):
        yield from _WORD.findall(value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _words(item)
