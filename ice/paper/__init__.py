"""A long document as paragraphs, each with its sections and page. Nothing is uploaded."""

from ice.paper._paper import Paper, PaperError
from ice.paper._paragraph import Paragraph, Section

__all__ = ["Paper", "PaperError", "Paragraph", "Section"]
