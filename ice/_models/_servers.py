"""Ask a server what it is, and which weights it would answer with."""

import json
from dataclasses import dataclass
from typing import Any

from ice._models._endpoint import Endpoint
from ice._models._faults import UnreachableError
from ice.errors import ModelError


@dataclass(frozen=True)
class Server:
    kind: str
    """A provider's name. llama.cpp, vLLM and Ollama can do more than their common protocol."""
    weights: str
    ollama_routes: bool = False


async def identify(endpoint: Endpoint, model: str) -> Server | None:
    """Look at the server's list of models. If it has none, the first real request will tell."""
    kind, listed = endpoint.provider, []
    if kind != "ollama":
        listed = await _list(endpoint, "/models", "data", model)
        owners = [entry.get("owned_by") for entry in listed]
        kind = next((name for name in ("llamacpp", "vllm") if name in owners), kind)
        kind = "ollama" if "library" in owners else kind
    if kind == "ollama" and (
        tags := await _list(endpoint, f"{endpoint.root}/api/tags", "models", model)
    ):
        names = model.lower(), f"{model.lower()}:latest"
        digests = [str(tag.get("digest")) for tag in tags if str(tag.get("name")).lower() in names]
        return Server(kind, " ".join(digests), ollama_routes=True)
    if not listed:
        return None
    # A server with one model may answer with it whatever name it is given.
    serving = [entry for entry in listed if entry.get("id") == model] or listed * (len(listed) == 1)
    facts = [entry.get(name) for entry in serving for name in ("id", "root", "meta")]
    return Server(kind, json.dumps(facts, sort_keys=True) if facts else "")


async def _list(endpoint: Endpoint, path: str, name: str, model: str) -> list[dict[str, Any]]:
    try:
        found = (await endpoint.send(path, None, model=model, retries=3)).get(name)
    except UnreachableError:
        raise
    except ModelError:
        return []
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []
