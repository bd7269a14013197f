"""A recipe as an MCP tool, over HTTP or over standard input and output."""

import asyncio
import functools
import re
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ice import __version__
from ice._values import dumps
from ice.errors import IceError, needs_extra
from ice.serving._chat import content_of
from ice.serving._http import Endpoint
from ice.serving._service import RequestError, Service, validated


async def serve_stdio(service: Service) -> None:
    """Serve the one client that started this process, until it closes standard input."""
    server = _server(service)
    from mcp.server.stdio import stdio_server

    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def mcp_endpoint(service: Service) -> Endpoint:
    """Each request stands alone, so there are no sessions, and a host's lifespan is not needed."""
    server = functools.cache(lambda: _server(service))

    async def answer(scope: Scope, body: bytes) -> ASGIApp:
        try:
            return functools.partial(_handle, server(), body)
        except IceError as error:
            raise RequestError(404, str(error)) from None

    return Endpoint("POST", "/mcp", "Offer the recipe as an MCP tool.", answer)


async def _handle(server: Any, body: bytes, scope: Scope, receive: Receive, send: Send) -> None:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    # The endpoint watches for a disconnect. The SDK would, but only for its newest protocol.
    unread: asyncio.Queue[Message] = asyncio.Queue()
    unread.put_nowait({"type": "http.request", "body": body})
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, unread.get, send)


def _server(service: Service) -> Any:
    try:
        from mcp import types
        from mcp.server.lowlevel import Server
    except ImportError:
        raise IceError(needs_extra("Serving a recipe as an MCP tool", "mcp")) from None

    tool = types.Tool(
        name=re.sub(r"[^A-Za-z0-9_-]", "_", service.name),
        description=service.description,
        input_schema=service.arguments.json_schema(),
    )

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if call.name != tool.name:
                raise RequestError(404, f"The only tool here is {tool.name}.")
            args = validated(service.arguments, dumps(call.arguments or {}))
            with service.place():
                finished = await service.run(args)
        except RequestError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = types.TextContent(text=content_of(finished))
        return types.CallToolResult(content=[text], structured_content=dict(finished))

    return Server(
        service.name, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )
