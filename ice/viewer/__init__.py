"""The trace viewer: a server, the page that it serves, and that page as a single file."""

from ice.viewer._export import export_html
from ice.viewer._jobs import ICE_COMMAND as ICE_COMMAND
from ice.viewer._server import serve as serve

__all__ = ["export_html"]
