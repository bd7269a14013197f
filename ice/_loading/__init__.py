"""From a name to the user's code, and from outside text to that code's arguments."""

from typing import TYPE_CHECKING

from ice._lazy import on_first_use
from ice._loading._files import load_file, read_text
from ice._loading._recipes import MAIN, load_recipe, shipped_recipes

if TYPE_CHECKING:
    from ice._loading._parameters import (
        Parameters,
        as_passages,
        is_recipe,
        parameter_type,
        takes_passages,
    )
else:
    __getattr__ = on_first_use(__name__, "_parameters")

__all__ = [
    "MAIN",
    "Parameters",
    "as_passages",
    "is_recipe",
    "load_file",
    "load_recipe",
    "parameter_type",
    "read_text",
    "shipped_recipes",
    "takes_passages",
]
