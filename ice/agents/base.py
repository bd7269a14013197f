"""ICE's import path for `Agent`."""

from ice.agents import Agent

__all__ = ["Agent"]
