"""A long document as paragraphs, each with its sections and page. Nothing is uploaded."""

from ice.paper._block import Block as Block, Unreadable as Unreadable, Warn as Warn
from ice.paper._office import cell_text as cell_text
from ice.paper._paper import Paper, PaperError
from ice.paper._paragraph import Paragraph, Section, blocks_of as blocks_of, outlined as outlined
from ice.paper._readers import MARKUP as MARKUP, SUFFIXES as SUFFIXES, read_blocks as read_blocks

__all__ = ["Paper", "PaperError", "Paragraph", "Section"]
