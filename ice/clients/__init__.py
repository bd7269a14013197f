"""Record the requests of an OpenAI or Anthropic client that you already use."""

from ice.clients._traced import traced

__all__ = ["traced"]
