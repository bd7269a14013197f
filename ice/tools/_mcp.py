"""The tools of an MCP server, through the official SDK."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING, Any

from ice._values import Plain
from ice.errors import UsageError, leaves, needs_extra
from ice.tools._running import ToolError
from ice.tools._tool import TIMEOUT, AnyTool, Tool

if TYPE_CHECKING:
    import mcp


@contextlib.asynccontextmanager
async def mcp_tools(
    server: str | os.PathLike[str],
    *args: str | os.PathLike[str],
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
) -> AsyncIterator[list[AnyTool]]:
    """Connect to a server, and give its tools for the length of an `async with` block.

    Args:
        server: A URL, or a program to start with `args` and talk to over stdio.
        env: Variables for that program. Of ours it gets only a few, such as PATH and HOME.
        headers: HTTP headers for the URL.
        timeout: Seconds that connecting, and then each call, may take.
    """
    try:
        import mcp  # noqa: F401
    except ModuleNotFoundError:
        raise UsageError(needs_extra("MCP", "mcp"), fatal=True) from None
    command = [os.fspath(part) for part in (server, *args)]
    connected: asyncio.Future[list[AnyTool]] = asyncio.get_running_loop().create_future()
    closing = asyncio.Event()

    # In a task of its own, or the SDK's task groups would wrap whatever the caller's block raises.
    async def hold() -> None:
        async with contextlib.AsyncExitStack() as stack:
            client = await _connect(stack, command, env, headers)
            connected.set_result([_Remote(client, each, timeout) for each in await _list(client)])
            await closing.wait()

    holder = asyncio.create_task(hold())
    try:
        waited: list[asyncio.Future[Any]] = [connected, holder]
        await asyncio.wait(waited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if not connected.done():
            cause = _cause(holder.exception()) if holder.done() else f"no reply in {timeout:g} s"
            raise ToolError(
                f"Could not connect to the MCP server {command[0].partition('?')[0]}: {cause}."
                " Give its URL, or its program and then each argument."
            )
        yield connected.result()
    finally:
        closing.set()
        if not connected.done():
            holder.cancel()
        await asyncio.gather(holder, return_exceptions=True)


async def _connect(
    stack: contextlib.AsyncExitStack,
    command: list[str],
    env: Mapping[str, str] | None,
    headers: Mapping[str, str] | None,
) -> "mcp.Client":
    import httpx2
    import mcp
    from mcp.client.streamable_http import streamable_http_client

    server: Any
    if command[0].lower().startswith(("http://", "https://")):
        # Each call has a time limit of its own.
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=None))
        server = streamable_http_client(
            command[0], http_client=http, keep_open_on_network_error=True
        )
    else:
        server = mcp.StdioServerParameters(
            command=command[0], args=command[1:], env=dict(env or {})
        )
    return await stack.enter_async_context(mcp.Client(server))


async def _list(client: "mcp.Client") -> list["mcp.Tool"]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _cause(error: BaseException | None) -> str:
    error = error and leaves(error)[0]
    return str(error).rstrip(".") or type(error).__name__


def _text(part: Any) -> str:
    match part.type:
        case "text":
            return str(part.text)
        case "resource":
            return str(getattr(part.resource, "text", f"[resource: {part.resource.uri}]"))
        case "resource_link":
            return f"[{part.title or part.name}]({part.uri}) {part.description or ''}".rstrip()
    return f"[{part.type}]"


def _repeats(text: str, value: Plain) -> bool:
    """Say whether `text` is the copy of a structured result that is sent for older clients."""
    copies = value if isinstance(value, list) else [value]
    with contextlib.suppress(ValueError):
        copy = json.loads(text)
        return text in copies or copy == value or copy in copies or copy == {"result": value}
    return text in copies


class _Remote(Tool[..., Any]):
    """A tool whose schemas come from a server, and whose body runs there."""

    def __init__(self, client: "mcp.Client", listed: "mcp.Tool", timeout: float) -> None:
        async def call_server(**arguments: Any) -> Any:
            try:
                result = await client.call_tool(listed.name, arguments)
            except Exception as error:
                raise ToolError(
                    f"The MCP server did not run {listed.name}: {_cause(error)}. Check that it is"
                    " up, and that the `async with` block is still open."
                ) from None
            texts = list(map(_text, result.content))
            if result.is_error:
                raise ToolError("\n".join(texts) or f"{listed.name} failed.")
            if (value := result.structured_content) is None:
                return "\n".join(texts)
            if isinstance(value, dict) and value.keys() == {"result"}:
                value = value["result"]  # How servers wrap what is not an object.
            more = "\n".join(text for text in texts if not _repeats(text, value))
            return {"result": value, "text": more} if more else value

        call_server.__name__ = call_server.__qualname__ = listed.name
        super().__init__(call_server, description=listed.description, timeout=timeout)
        self.id = f"mcp:{self.name}"
        self._identity = id(client), listed.name
        self._schema = listed.input_schema
        self.parameters = self._schema if self._schema.get("properties") else None
        self.returns = listed.output_schema

    async def _call_directly(self, **arguments: Any) -> Any:
        return await self.call(arguments)

    def _validate(self, arguments: Plain) -> dict[str, Any]:
        from jsonschema import Draft202012Validator
        from jsonschema.validators import validator_for
        from referencing import Registry

        # With an empty registry, a server's `$ref` cannot make us fetch a URL.
        checker = validator_for(self._schema, Draft202012Validator)(
            self._schema, registry=Registry()
        )
        faults = [
            f"{'.'.join(map(str, fault.path)) or 'arguments'}: {fault.message}"
            for fault in checker.iter_errors(arguments)
        ]
        if faults:
            raise ValueError("; ".join(faults))
        return dict(arguments)

    def _spread(self, arguments: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (), dict(arguments)
