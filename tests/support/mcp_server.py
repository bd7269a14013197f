"""A real MCP server: over stdio or, given any argument, over HTTP on a port that it prints."""

import asyncio
import os
import socket
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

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


if len(sys.argv) == 1:
    server.run()
else:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
    uvicorn.Server(config).run([listener])
