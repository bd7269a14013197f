"""`ice export`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ice._text import count
from ice.cli._flags import with_settings
from ice.cli._output import say
from ice.errors import UsageError
from ice.store import Store, export_runs, send_otlp


@with_settings("traces")
def command(
    references: Annotated[
        list[str] | None,
        Argument(metavar="RUN|EVAL", help="Ids or unique prefixes; by default the last run."),
    ] = None,
    every: Annotated[bool, Option("--all", help="Export every run and evaluation.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write [standard output].")
    ] = None,
    html: Annotated[
        Path | None, Option(help="Write one run as a page that needs no server.")
    ] = None,
    otlp: Annotated[
        str | None, Option(metavar="URL", help="Send to an OpenTelemetry receiver, over HTTP.")
    ] = None,
) -> None:
    """Write runs to a file, or send them to OpenTelemetry."""
    if every and references:
        raise UsageError("Give either ids or --all, not both.")
    if html and (every or len(references or ()) > 1):
        raise UsageError("A page holds one run. Give --html a single id.")
    with Store() as store:
        chosen = None if every else references or ["last"]
        if output == Path("-") or not (output or html or otlp is not None):
            export_runs(store, chosen, sys.stdout)
        elif output:
            export_runs(store, chosen, output)
            say(f"Wrote {output}. `ice import` reads it.")
        if html and chosen:
            from ice.viewer import export_html

            export_html(store, store.run(chosen[0]).id, html)
            say(f"Wrote {html}. Open it in a browser.")
        if otlp is not None:
            say(f"Sent {count(send_otlp(store, chosen, otlp), 'span')}.")
