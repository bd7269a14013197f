"""The agent: what a recipe asks."""

from ice.agents._agent import Agent
from ice.agents._probabilities import Probabilities

__all__ = ["Agent", "Probabilities"]
