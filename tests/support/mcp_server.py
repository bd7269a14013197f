"""A real MCP server: over stdio or, given any argument, over HTTP on a port that it prints."""

import asyncio
import os
import socket
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import EmbeddedResource, ResourceLink, TextResourceContents

server = MCPServer("sums", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="env.read")
def read_variable(name: str) -> str:
    """Read a variable."""
    return os.environ.get(name, "unset")


@server.tool()
def refuse() -> str:
    """Fail."""
    raise ToolError("closed today")


@server.tool()
async def hang() -> str:
    """Never finish."""
    await asyncio.Event().wait()


@server.tool(structured_output=False)
def download():
    """Get a file, as GitHub's server does."""
    file = TextResourceContents(uri="repo://a.txt", text="Owls hunt.")
    link = ResourceLink(type="resource_link", name="b.txt", uri="repo://b.txt")
    return ["Downloaded.", EmbeddedResource(type="resource", resource=file), link]


if len(sys.argv) == 1:
    server.run()
else:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
    uvicorn.Server(config).run([listener])
