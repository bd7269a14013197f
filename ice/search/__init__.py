"""Find passages on the web or in local documents."""

from ice.search._building import build_index as build_index
from ice.search._collection import whole_index as whole_index
from ice.search._hit import Hit
from ice.search._retrieve import fingerprint as fingerprint, register_search, retrieve, searches

__all__ = ["Hit", "register_search", "retrieve", "searches"]
