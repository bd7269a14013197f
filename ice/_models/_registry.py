"""From a `--model` value to a model. Looking one up needs no key, and loads nothing."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import urlsplit

from ice import settings
from ice._models._protocol import Embedder, Model
from ice._models._providers import PROVIDERS
from ice.errors import UsageError

if TYPE_CHECKING:
    from ice._models._endpoint import Endpoint

T = TypeVar("T")

OWN_MODELS: dict[str, Model] = {}
"""The models that the user has plugged in, by name."""
_made: dict[object, object] = {}


def load_model(name: str) -> Model:
    """Return the model that `name` stands for, the same one each time."""
    if name in OWN_MODELS:
        return OWN_MODELS[name]
    match _split(name):
        case "local", source:
            from ice._models._local import LocalModel

            return _shared(LocalModel, source)
        case "fake", "":
            from ice._models._fake import FakeModel

            return FakeModel()
        case "anthropic", model if model:
            from ice._models._anthropic import AnthropicModel

            return _shared(AnthropicModel, _endpoint("anthropic"), model)
        case provider, model if model and provider in PROVIDERS:
            from ice._models._openai import OpenAIModel

            return _shared(OpenAIModel, _endpoint(provider), model)
    raise UsageError(
        f"Unknown model {name!r}. Set --model or ICE_MODEL to local, local:<hub repository, folder"
        f" or .gguf file>, fake, or <provider>:<name> for one of {', '.join(PROVIDERS)}.",
        fatal=True,
    )


def load_embedder(name: str) -> Embedder:
    """Return the embedding model that `name` stands for."""
    hosts = [provider for provider in PROVIDERS if provider != "anthropic"]
    match _split(name):
        case "local", source:
            from ice._models._onnx import LocalEmbedder

            return _shared(LocalEmbedder, source)
        case provider, model if (provider, model) == ("fake", "") or (model and provider in hosts):
            return cast(Embedder, load_model(name))  # These models embed too.
    raise UsageError(
        f"Unknown embedding model {name!r}. Set --embedding-model or ICE_EMBEDDING_MODEL to local,"
        f" fake, or <provider>:<name> for one of {', '.join(hosts)}.",
        fatal=True,
    )


def _split(name: str) -> tuple[str, str]:
    provider, _, rest = name.partition(":")
    return provider.strip().lower(), rest.strip()


def _endpoint(provider: str) -> "Endpoint":
    from ice._models._endpoint import Endpoint

    facts = PROVIDERS[provider]
    url = settings.variable(facts.url_setting)
    if provider == "ollama" and not url and (host := settings.variable("OLLAMA_HOST")):
        url = _ollama_address(host)
    if url and facts.self_hosted and urlsplit(url).path in ("", "/"):
        url = f"{url.rstrip('/')}/v1"
    return _shared(Endpoint, provider, url, settings.variable(facts.key_setting))


def _ollama_address(host: str) -> str:
    """Read Ollama's own variable as it does: the scheme, the host and the port may be left out."""
    if host == "ollama.com":
        return "https://ollama.com"
    scheme, _, rest = host.rpartition("://")
    place, slash, path = rest.partition("/")
    found = re.fullmatch(r"((?:.*@)?(?:\[.*\]|[^:]*))(:\d+)?", place)
    name, port = found.groups() if found else (f"[{place}]", None)
    # It also says where to listen, which may be everywhere.
    name = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(name, name)
    return f"{scheme or 'http'}://{name}{port or ('' if scheme else ':11434')}{slash}{path}"


def _shared(kind: Callable[..., T], *args: Any) -> T:
    """Return the same object for the same arguments: it holds connections, and what it learns."""
    return cast(T, _made.get((kind, args)) or _made.setdefault((kind, args), kind(*args)))
