"""The trace viewer: a server, the page that it serves, and that page as a single file."""

from ice.viewer._export import export_html
from ice.viewer._server import PORT, serve

__all__ = ["PORT", "export_html", "serve"]
