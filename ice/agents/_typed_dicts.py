"""Let pydantic read `typing.TypedDict` on Python 3.11, where it wants the backport instead."""

import dataclasses
import sys
import typing
from typing import Any


def admit_typed_dicts(annotation: Any, seen: set[type] | None = None) -> None:
    """Give each `typing.TypedDict` within an annotation the hook that pydantic looks for."""
    if sys.version_info >= (3, 12):
        return
    seen = set() if seen is None else seen
    inner = list(typing.get_args(annotation))
    is_record = typing.is_typeddict(annotation) or dataclasses.is_dataclass(annotation)
    if is_record and isinstance(annotation, type) and annotation not in seen:
        seen.add(annotation)
        hints = typing.get_type_hints(annotation, include_extras=True)
        inner += hints.values()
        if typing.is_typeddict(annotation):
            _redirect(annotation, hints)
    for each in inner:
        admit_typed_dicts(each, seen)


def _redirect(original: Any, hints: dict[str, Any]) -> None:
    from typing_extensions import TypedDict

    wrapped = (typing.Required, typing.NotRequired)
    fields = {
        name: hint
        if typing.get_origin(hint) in wrapped or name in original.__required_keys__
        else typing.NotRequired[hint]
        for name, hint in hints.items()
    }
    backport = TypedDict(original.__name__, fields)  # type: ignore[misc]
    backport.__doc__ = original.__doc__
    original.__get_pydantic_core_schema__ = lambda source, handler: handler.generate_schema(
        backport
    )
