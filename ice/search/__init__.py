"""Find passages on the web or in local documents."""

from ice.search._hit import Hit
from ice.search._retrieve import retrieve

__all__ = ["Hit", "retrieve"]
