"""Language models behind one small protocol. A back end is imported when it is first named."""

from ice.models._protocol import Completion, Model, Scores, Usage
from ice.models._registry import load_model

__all__ = ["Completion", "Model", "Scores", "Usage", "load_model"]
