"""Name what two evaluations did differently."""

from ice._text import shorten
from ice._values import Plain, as_text, digest
from ice.errors import SearchError
from ice.search import fingerprint
from ice.store import Evaluation

# These say where things are kept and how much may be spent. They change no answer.
_INCIDENTAL = ("traces", "cache", "trace", "concurrency", "budget_", "search_chosen")


def what_is_read() -> dict[str, str]:
    """Return a hash of the documents that the settings name."""
    try:
        documents = fingerprint()
    except SearchError:  # A recipe that searches them will say so.
        return {}
    return {"documents": documents} if documents else {}


def differences(one: Evaluation, two: Evaluation) -> list[str]:
    """Return a phrase for each file, argument or setting that differs."""
    files = [name for name in one.code if two.code.get(name, one.code[name]) != one.code[name]]
    read = [name for name in one.reads if two.reads.get(name, one.reads[name]) != one.reads[name]]
    pairs: dict[str, tuple[Plain, Plain]] = {"recipe": (one.function, two.function)}
    for option, prefix in (("args", "argument"), ("columns", "column for")):
        old, new = one.options.get(option) or {}, two.options.get(option) or {}
        pairs |= {f"{prefix} {name}": (old.get(name), new.get(name)) for name in old | new}
    for name in ("id_column", "seed"):
        pairs[name] = one.options.get(name), two.options.get(name)
    if one.options.get("answer_column"):  # Format 1 has it only if it was named.
        pairs["answer_column"] = one.options["answer_column"], two.options.get("answer_column")
    for name, value in two.settings.items():
        if not name.startswith(_INCIDENTAL):
            old = one.settings.get(name, value)
            pairs[name] = (_hashed(old), _hashed(value)) if name == "tuning" else (old, value)
    return [
        *(f"the code of {name}" for name in files),
        *(f"the {name}" for name in read),
        *(
            f"{name} ({_shown(old)} → {_shown(new)})"
            for name, (old, new) in pairs.items()
            if old != new
        ),
    ]


def _hashed(text: Plain) -> Plain:
    return text and digest(text)[:8]


def _shown(value: Plain) -> str:
    return shorten(as_text(value), 120) or "none"
