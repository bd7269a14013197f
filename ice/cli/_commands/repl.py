"""`ice repl`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ice.cli._flags import with_settings
from ice.cli._loop import run_async
from ice.cli._repl import Detail, Start, start


@with_settings()
def command(
    script: Annotated[
        Path | None,
        Argument(metavar="[SCRIPT]", help="A .py file to run, or any other to read as if typed."),
    ] = None,
    evaluate: Annotated[
        list[str] | None, Option("--eval", "-e", metavar="CODE", help="Run this Python.")
    ] = None,
    printed: Annotated[
        list[str] | None,
        Option("--print", "-p", metavar="CODE", help="Run this Python, and print its value."),
    ] = None,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Stay at the prompt after SCRIPT, -e or -p.")
    ] = False,
    toolkit: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Grant the tools of a Python file.")
    ] = None,
    mcp: Annotated[
        list[str] | None,
        Option(metavar="SERVER", help="Grant the tools of an MCP server: a URL or a command."),
    ] = None,
    tool_limit: Annotated[
        int, Option(min=1, help="Of those tools, offer only this many of the nearest.")
    ] = 10,
    print_tools: Annotated[
        bool, Option("--print-tools", help="Show the tools offered for each prompt.")
    ] = False,
    print_tool_args: Annotated[
        bool, Option("--print-tool-args", help="Show each call's arguments.")
    ] = False,
    print_tool_results: Annotated[
        bool, Option("--print-tool-results", help="Show each call's result.")
    ] = False,
) -> None:
    """Mix Python with questions to a model. It can call your functions."""
    flags = Start(
        script=script,
        evaluate=evaluate or (),
        printed=printed or (),
        interactive=interactive,
        toolkits=toolkit or (),
        servers=mcp or (),
        tool_limit=tool_limit,
        detail=Detail(print_tools, print_tool_args, print_tool_results),
    )
    if not run_async(start(flags)):
        raise Exit(1)
