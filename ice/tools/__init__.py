"""Tools that a model may call, functions that a model implements, and a semantic index."""

from ice.tools._context import Context, use_tool, use_tools
from ice.tools._generate import generate
from ice.tools._generative import Generative, generative
from ice.tools._index import Index
from ice.tools._mcp import mcp_tools
from ice.tools._running import ToolError
from ice.tools._tool import Tool, tool

__all__ = [
    "Context",
    "Generative",
    "Index",
    "Tool",
    "ToolError",
    "generate",
    "generative",
    "mcp_tools",
    "tool",
    "use_tool",
    "use_tools",
]
