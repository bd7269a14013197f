"""Write the viewer and one run into a single file, which opens offline."""

import base64
import hashlib
import html
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from ice._values import MARK, Plain, dumps, known_keys, without_secrets
from ice.errors import IceError
from ice.store import (
    Call,
    Function,
    PagedStore,
    Run,
    Store,
    holds_other_than,
    is_declared,
    replacing,
)
from ice.viewer import _run_views, _views

STATIC = Path(__file__).with_name("static")
SHARED_TEXT = 1000

Record = TypeVar("Record", Run, Call, Function)

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<noscript>This trace needs JavaScript.</noscript>
<div id="app"></div>
<script type="application/json" id="run">{run}</script>
<script type="application/json" id="texts">{texts}</script>
<script type="module">{script}</script>
</body>
</html>
"""


class _Redacting(PagedStore):
    """Masks keys that were not known when a run was stored, before a preview cuts one in half."""

    def run(self, reference: str) -> Run:
        return _redacted(super().run(reference))

    def calls(self, run: str) -> Iterator[Call]:
        return map(_redacted, super().calls(run))

    def some_calls(self, run: str, ids: Sequence[int]) -> Iterator[Call]:
        return map(_redacted, super().some_calls(run, ids))

    def function(self, id: int) -> Function:
        return _redacted(super().function(id))


def _redacted(record: Record) -> Record:
    return msgspec.structs.replace(record, **without_secrets(msgspec.structs.asdict(record)))


def export_html(store: Store, run: str, path: str | os.PathLike[str]) -> None:
    """Write a run as a page that needs no server."""
    texts: dict[str, int] = {}
    known_keys()
    with _Redacting(store.folder) as browser:
        data = _gather(browser, run, texts)
    script, style = ((STATIC / f"viewer.{kind}").read_text("utf-8") for kind in ("js", "css"))
    page = _PAGE.format(
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)};"
        " base-uri 'none'; form-action 'none'",
        title=html.escape(f"{data['run']['name']} · ICE Recipes"),
        style=style,
        script=script,
        run=_embed(data),
        texts=_embed(list(texts)),
    )
    head = re.escape(_PAGE.partition("{")[0] + "default-src 'none'; script-src 'sha256-")
    if holds_other_than(Path(path), f"{head}.* · ICE Recipes<".encode()):
        raise IceError(f"{path} exists, and is not an exported page. Choose another name.")
    with replacing(Path(path)) as file:
        file.write(page)


def _gather(store: PagedStore, reference: str, texts: dict[str, int]) -> Plain:
    run = store.run(reference)
    # Its links to other runs would lead nowhere, and tell of runs that were not meant to be shared.
    detail = _run_views.run_detail(store, run, alone=True)
    outline = _views.outline(store, run.id)
    every = list(store.calls(run.id))
    declared = {call.parent: call.id for call in every if is_declared(call)}
    details = (
        _views.call_detail(store, c, whole=True, model_call=declared.get(c.id)) for c in every
    )
    calls = [_share(msgspec.to_builtins(each), texts) for each in details]
    sources = {id: _views.source(store.function(id)) for id in {call["function"] for call in calls}}
    for source in sources.values():
        source.file = source.file and Path(source.file).name
    counts = [{"name": name, "calls": count} for name, count in store.function_counts(run.id)]
    rest = {"run": detail, "outline": outline, "sources": sources, "errors": store.errors(run)}
    rest["tables"] = [_table(store, run.id, name) for name, _ in store.function_counts(run.id)]
    return {**msgspec.to_builtins(rest, str_keys=True), "functions": counts, "calls": calls}


def _table(store: PagedStore, run: str, name: str) -> Plain:
    """Sort here, so that the file's orders are the server's."""
    columns = _views.columns(store, run, name)
    keys = ["id", "result", "tokens", "duration", *(f"args.{column}" for column in columns)]
    orders = {
        key: [_views.order(store, run, name, key, descending) for descending in (False, True)]
        for key in keys
    }
    return {"name": name, "columns": columns, "orders": orders}


def _share(value: Plain, texts: dict[str, int]) -> Plain:
    """Keep one copy of a long string, however many calls it is passed through."""
    if isinstance(value, dict):
        return {key: _share(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_share(item, texts) for item in value]
    if isinstance(value, str) and len(value) >= SHARED_TEXT:
        return {MARK: "shared", "index": texts.setdefault(value, len(texts))}
    return value


def _embed(value: Plain) -> str:
    # Without a `<`, no text can end the element, or open a comment in it.
    return dumps(value).replace("<", "\\u003c")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
