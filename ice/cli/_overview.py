"""`ice --help`: the commands, by what each is for."""

import re
from pathlib import Path
from typing import Any

from typer.core import TyperGroup

_STAGES = {
    "Ask": ("ask", "run", "chat", "repl", "index"),
    "See": ("runs", "show", "view"),
    "Measure": ("eval", "evals", "report", "score", "compare"),
    "Change": ("replay", "fork", "diff", "blame"),
    "Teach": ("label", "labels", "tune", "tuning"),
    "Serve": ("serve",),
    "Keep": ("export", "import", "prune", "doctor"),
}
_SUMMARY = re.compile(r'^def command\(.*?:\n    """([^\n]*?)(?:"""|\n)', re.DOTALL | re.MULTILINE)


class Overview(TyperGroup):
    """Lists the commands without importing them, which would take most of the time."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for stage, names in _STAGES.items():
            with formatter.section(stage):
                formatter.write_dl([(name.ljust(7), _summary(name)) for name in names])


def _summary(name: str) -> str:
    """Return the first line of a command's docstring."""
    file = Path(__file__).with_name("_commands") / f"{'import_' if name == 'import' else name}.py"
    found = _SUMMARY.search(file.read_text(encoding="utf-8"))
    return found[1] if found else ""
