"""From a name to the user's code, and from outside text to that code's arguments."""

from ice._loading._files import load_file
from ice._loading._parameters import Parameters, is_recipe, parameter_type
from ice._loading._recipes import MAIN, load_recipe

__all__ = ["MAIN", "Parameters", "is_recipe", "load_file", "load_recipe", "parameter_type"]
