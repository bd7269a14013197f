"""Find a local model's GGUF file, downloading and converting it the first time."""

import functools
import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from ice._models._machine import require_disk, require_engine, require_memory
from ice._text import shorten
from ice._values import digest
from ice.errors import ModelError

PUBLISHED = "ggml-org/SmolLM3-3B-GGUF:Q4_K_M"
ORIGINAL = "HuggingFaceTB/SmolLM3-3B"
SMALLER = ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct")

_CHECKPOINT_FILES = re.compile(
    r"(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja|model[^/]*\.safetensors"
)
# These have a chat template, but were measured to do better with examples to continue.
_BETTER_AT_CONTINUING = re.compile(r"SmolLM2?-(135|360)M", re.IGNORECASE)
_LONGEST_HEADER = 32 * 2**20

logger = logging.getLogger("ice")


@dataclass(frozen=True)
class Weights:
    """A GGUF file, and the `local:` source that names it."""

    source: str
    path: Path

    @property
    def identity(self) -> str:
        file = self.path.stat()
        return f"{self.source} {file.st_size} {file.st_mtime_ns}"

    @functools.cached_property
    def follows_instructions(self) -> bool:
        if _BETTER_AT_CONTINUING.search(self.source):
            return False
        with self.path.open("rb") as file:  # Parsing the header takes seconds.
            return b"tokenizer.chat_template" in file.read(_LONGEST_HEADER)


class _RefusedError(ModelError):
    """The hub will not give this repository."""


def find_weights(source: str) -> Weights:
    """Return the weights for what follows `local:`. After the first time it needs no network."""
    place, quant = _split(source)
    path = Path(place).expanduser()
    if place and path.is_file():
        return Weights(source, path.absolute())
    if place and path.is_dir():
        return Weights(source, _from_folder(path, quant))
    if place.endswith(".gguf") or (place and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", place)):
        raise ModelError(
            f"There is no model at {place!r}. Give --model local:<owner/repository on Hugging Face,"
            " folder or .gguf file>.",
            fatal=True,
        )
    note = _note(source)
    with FileLock(note.with_suffix(".lock")):
        if not (weights := downloaded(source)):
            weights = _from_hub(source) if source else _default()
            partial = note.with_suffix(".partial")
            partial.write_text(json.dumps({"source": weights.source, "path": str(weights.path)}))
            partial.replace(note)
    return weights


def downloaded(source: str) -> Weights | None:
    """Return the weights of a repository on the hub, if they are here already."""
    try:
        known = json.loads(_note(source).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    path = Path(known["path"])
    return Weights(known["source"], path) if path.exists() else None


def _note(source: str) -> Path:
    # Keyed by what `local` means, so that a note about an earlier default is not found.
    return assets_folder() / f"{digest(source or ['default', PUBLISHED])}.json"


def _split(source: str) -> tuple[str, str | None]:
    match = re.fullmatch(r"(.+):(\w+)", source)
    return (match[1], match[2].upper()) if match else (source, None)


def assets_folder() -> Path:
    """Return where files made from models are kept."""
    folder = Path(constants.HF_ASSETS_CACHE) / "ice-recipes"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _default() -> Weights:
    if weights := downloaded(PUBLISHED) or downloaded(ORIGINAL):
        return weights
    try:
        return find_weights(PUBLISHED)
    except _RefusedError:
        logger.warning("Cannot get %s, so converting the same model from %s.", PUBLISHED, ORIGINAL)
        return find_weights(ORIGINAL)


def _from_hub(source: str) -> Weights:
    import httpx2
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    require_engine()
    repository, quant = _split(source)
    smaller = SMALLER[SMALLER.index(repository) + 1 :] if repository in SMALLER else SMALLER
    advice = f" For a smaller model: --model local:{' or local:'.join(smaller)}" if smaller else ""
    try:
        names = _plan(repository, quant, advice)
        first, *_ = [Path(hf_hub_download(repository, name)) for name in names]
    except (OSError, httpx2.HTTPError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise _RefusedError(
                f"The hub refused {repository} (HTTP {error.response.status_code}). Check the name"
                f" in --model or ICE_MODEL; a gated model needs HF_TOKEN.{advice}",
                fatal=True,
            ) from None
        if constants.HF_HUB_OFFLINE and isinstance(error, LocalEntryNotFoundError):
            raise _RefusedError(
                f"{repository} has not been downloaded, and HF_HUB_OFFLINE is set. Unset it, or"
                " use --model local:<.gguf file>.",
                fatal=True,
            ) from None
        raise ModelError(
            f"Could not download {repository}: {shorten(str(error), 200)}. Check the network and"
            f" the free disk space and try again, or use --model local:<.gguf file>.{advice}",
            fatal=True,
        ) from None
    return Weights(source, first if first.suffix == ".gguf" else _converted(first.parent, quant))


def _plan(repository: str, quant: str | None, advice: str) -> list[str]:
    """Name the files to get, once it is clear that this machine can hold and run them."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    from ice._models._convert import PRECISIONS, choose_precision

    sizes, converted = _listing(repository), 0.0
    if not (names := _gguf_files(repository, list(sizes), quant)):
        names = list(filter(_CHECKPOINT_FILES.fullmatch, sizes))
        _require_checkpoint(repository, names)
        config = Path(hf_hub_download(repository, "config.json"))
        bits = PRECISIONS[choose_precision(config, quant, repository)]
        converted = sum(sizes[name] for name in names) * bits / 16
    missing = sum(sizes[name] for name in names if not try_to_load_from_cache(repository, name))
    require_memory(converted or sum(sizes[name] for name in names), repository, advice)
    require_disk(missing + converted, assets_folder(), repository, advice)
    if missing:
        logger.warning("Downloading %s (%.2f GB), once.%s", repository, missing / 1e9, advice)
    return names


def _listing(repository: str) -> dict[str, int]:
    """Return the size of each file of a repository."""
    from huggingface_hub import HfApi, RepoFile, snapshot_download

    if constants.HF_HUB_OFFLINE:
        folder = Path(snapshot_download(repository, local_files_only=True, allow_patterns=[]))
        files = filter(Path.is_file, folder.rglob("*"))
        return {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}
    listing = HfApi().list_repo_tree(repository, recursive=True)
    return {file.path: file.size for file in listing if isinstance(file, RepoFile)}


def _from_folder(folder: Path, quant: str | None) -> Path:
    names = sorted(file.name for file in folder.iterdir())
    if found := _gguf_files(str(folder), names, quant):
        return (folder / found[0]).absolute()
    _require_checkpoint(str(folder), names)
    return _converted(folder, quant)


def _gguf_files(place: str, names: list[str], quant: str | None) -> list[str]:
    """Pick one quantisation: a single file, or the shards of one."""
    models = sorted(name for name in names if name.endswith(".gguf") and "mmproj" not in name)
    if not models or (len(models) == 1 and quant is None):
        return models
    wanted = re.compile(rf"(^|[-_./]){quant or 'Q4_K_M'}(-\d+-of-\d+)?\.gguf$", re.IGNORECASE)
    if found := list(filter(wanted.search, models)):
        return found
    raise ModelError(
        f"{place} has no {quant or 'Q4_K_M'} file. Add :<quantisation> to pick one of:"
        f" {shorten(', '.join(models), 400)}",
        fatal=True,
    )


def _require_checkpoint(place: str, names: list[str]) -> None:
    weights = any(name.endswith(".safetensors") for name in names)
    if not (weights and {"config.json", "tokenizer.json"} <= set(names)):
        raise ModelError(
            f"{place} holds neither a .gguf file nor safetensors with config.json and"
            " tokenizer.json. Choose another model with --model.",
            fatal=True,
        )


def _converted(folder: Path, quant: str | None) -> Path:
    from ice._models._convert import choose_precision, convert

    precision = choose_precision(folder / "config.json", quant, str(folder))
    stamps = sorted((file.name, file.stat().st_mtime_ns) for file in folder.glob("*.safetensors"))
    target = assets_folder() / f"{digest(str(folder.absolute()), stamps)}-{precision}.gguf"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            logger.warning("Converting the model to GGUF (%s), once.", precision)
            partial = target.with_suffix(".partial")
            try:
                convert(folder, partial, precision)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
    return target
