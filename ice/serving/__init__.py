"""Serve a recipe: as JSON, as an OpenAI-compatible model, and as an MCP tool."""

from ice.serving._app import create_app
from ice.serving._mcp import serve_stdio as serve_stdio
from ice.serving._service import Service as Service

__all__ = ["create_app"]
