"""`ice doctor`: show the settings, and try everything that they name."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import typer

from ice import settings
from ice._models import PROVIDERS, local_hardware
from ice._requests import address
from ice._text import printable, shorten
from ice.agents import embedding_model
from ice.cli._flags import Json, with_settings
from ice.cli._loop import run_async
from ice.errors import IceError, StoreError
from ice.recipe import recipe
from ice.search import retrieve
from ice.store import Store, Writer

_SEARCHES = ("WIKIPEDIA", "SERPAPI", "TAVILY", "SEARXNG")
_PLAIN = (
    "ICE_THREADS",
    "ICE_RETRIES",
    "ICE_TIMEOUT",
    "ICE_PRICES",
    "ICE_PROFILES",
    "ICE_CONTACT",
    "ICE_PREFIXES",
)


@with_settings()
def command(as_json: Json = False) -> None:
    """Show the settings, and try the model, search and store."""
    shown = _settings()
    if not as_json:
        for row in shown:
            value = "-" if row["value"] is None else row["value"]
            print(printable(f"{row['name']:<20} {value}  ({row['source']})"))
        print()
    checks = run_async(_check_all(quiet=as_json))
    if as_json:
        print(json.dumps({"settings": shown, "checks": checks}, default=str))
    if not all(check["ok"] for check in checks):
        raise typer.Exit(1)


def _settings() -> list[dict[str, Any]]:
    values = dict(vars(settings.current()))
    del values["search_chosen"]  # No user sets it, and the source of `search` says as much.
    keys = [facts.key_setting for facts in PROVIDERS.values()]
    urls = [facts.url_setting for facts in PROVIDERS.values()]
    for name in [*keys, *(f"{service}_API_KEY" for service in _SEARCHES)]:
        if settings.variable(name):
            values[name] = "set"
    for name in [*urls, *(f"{service}_BASE_URL" for service in _SEARCHES)]:
        if url := settings.variable(name):
            try:
                values[name] = address(url, name)
            except IceError:
                values[name] = "not an http or https address"
    if host := settings.variable("OLLAMA_HOST"):
        values["OLLAMA_HOST"] = host.rpartition("@")[2]
    values |= {name: value for name in _PLAIN if (value := settings.variable(name))}
    return [{"name": n, "value": v, "source": settings.origin(n)} for n, v in values.items()]


async def _check_all(quiet: bool) -> list[dict[str, Any]]:
    trials: dict[str, Callable[[], Awaitable[str]]] = {
        "model": _model,
        "scoring": _scoring,
        "embeddings": _embeddings,
        "search": _search,
        "store": _store,
    }
    checks: list[dict[str, Any]] = []
    mode = "fake" if settings.current().mode == "fake" else "machine"
    for name, trial in trials.items():
        try:
            if name == "scoring" and not checks[0]["ok"]:
                raise IceError("Not tried. Mend the model first.")
            with settings.override(cache=False, mode=mode):
                ok, detail = True, await trial()
        except IceError as error:
            ok, detail = False, str(error)
        checks.append({"name": name, "ok": ok, "detail": detail})
        if not quiet:
            print(printable(f"{'ok' if ok else 'FAILED':<7}{name:<11}{detail}"), flush=True)
    return checks


async def _model() -> str:
    text = await recipe.agent().complete(prompt="one, two, three,", max_tokens=16)
    now = settings.current()
    local = now.mode == "machine" and now.model.partition(":")[0].strip().lower() == "local"
    where = f" It runs on {local_hardware()}." if local else ""
    return f"It continued 'one, two, three,' with {shorten(text, 30)!r}.{where}"


async def _scoring() -> str:
    prompt = "Question: Is ice cold? Say Yes or No.\nAnswer:"
    found, _ = await recipe.agent().classify(prompt=prompt, choices=(" Yes", " No"))
    rough = " Probabilities are coarse, and each takes ten requests." * (found.method == "sampled")
    return f"The method is {found.method}.{rough}"


async def _embeddings() -> str:
    [vector] = await recipe.agent().embed(texts=["ice"])
    return f"{embedding_model()} gives {len(vector)} dimensions."


async def _search() -> str:
    service = settings.current().search.lower()
    if service == "none":
        return "It is off."
    hits = await retrieve("water")
    if not hits and service == "ddgs":  # The others say when they are blocked.
        raise IceError("It found nothing for 'water', so it may be blocked. Change --search.")
    return f"Hits for 'water': {len(hits)}."


async def _store() -> str:
    folder = settings.current().traces
    try:  # A write of nothing, so that no run is left behind.
        await Writer.of(folder).write(lambda connection: None)
    except OSError as error:
        raise StoreError(f"Cannot write to {folder}: {error}. Change --traces.") from None
    with Store():
        return f"{folder} can be written and read."
