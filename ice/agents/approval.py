"""ICE's import path for `NotApprovedException`."""

from ice.agents import NotApprovedException

__all__ = ["NotApprovedException"]
