"""From a `--model` value to a model."""

import functools

from ice import settings
from ice.errors import UsageError
from ice.models._protocol import Embedder, Model


def load_model(name: str) -> Model:
    """Return the model that `name` stands for, the same one each time."""
    provider, _, rest = name.partition(":")
    match provider.lower(), rest.strip():
        case "local", source:
            return _local(source)
        case "openai", model if model:
            key, url = map(settings.variable, ("OPENAI_API_KEY", "OPENAI_BASE_URL"))
            return _openai(model, url, key)
        case "fake", "":
            from ice.models._fake import FakeModel

            return FakeModel()
    raise UsageError(
        f"Unknown model {name!r}. Set --model or ICE_MODEL to local,"
        " local:<hub repository, folder or .gguf file>, openai:<name> or fake.",
        fatal=True,
    )


def load_embedder(name: str) -> Embedder:
    """Return the embedding model that `name` stands for."""
    provider, _, rest = name.partition(":")
    match provider.lower(), rest.strip():
        case "local", source:
            return _local_embedder(source)
        case "fake", "":
            from ice.models._fake import FakeModel

            return FakeModel()
    raise UsageError(f"Unknown embedding model {name!r}.", fatal=True)


@functools.cache
def _local_embedder(source: str) -> Embedder:
    from ice.models._onnx import LocalEmbedder

    return LocalEmbedder(source)


@functools.cache
def _local(source: str) -> Model:
    from ice.models._local import LocalModel

    return LocalModel(source)


@functools.cache
def _openai(name: str, url: str | None, key: str | None) -> Model:
    from ice.models._openai import OpenAIModel

    return OpenAIModel(name, url, key)
