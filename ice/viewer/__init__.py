"""The trace viewer: a server, the page that it serves, and that page as a single file."""

from ice.viewer._export import export_html

__all__ = ["export_html"]
