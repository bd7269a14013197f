"""Find a local model's GGUF file, downloading and converting it the first time."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from filelock import FileLock
from huggingface_hub import constants

from ice._text import shorten
from ice._values import digest
from ice.errors import ModelError

if TYPE_CHECKING:
    from ice._models._convert import Precision

DEFAULT = "Qwen/Qwen3-4B-GGUF:Q4_K_M"
SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_CHECKPOINT_FILES = re.compile(
    r"(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja|model[^/]*\.safetensors"
)

logger = logging.getLogger("ice")


@dataclass(frozen=True)
class Weights:
    """A GGUF file, and the `local:` source that names it."""

    source: str
    path: Path


class _RefusedError(ModelError):
    """The hub answered, and said that it will not give this repository."""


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
    note = _folder() / f"{digest(source)}.json"
    with FileLock(note.with_suffix(".lock")):
        if note.exists():
            known = json.loads(note.read_bytes())
            if Path(known["path"]).exists():
                return Weights(known["source"], Path(known["path"]))
        weights = _from_hub(source) if source else _default()
        partial = note.with_suffix(".partial")
        partial.write_text(json.dumps({"source": weights.source, "path": str(weights.path)}))
        partial.replace(note)
    return weights


def _split(source: str) -> tuple[str, str | None]:
    match = re.fullmatch(r"(.+):(\w+)", source)
    return (match[1], match[2].upper()) if match else (source, None)


def _folder() -> Path:
    folder = Path(constants.HF_ASSETS_CACHE) / "ice-recipes"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _default() -> Weights:
    try:
        return find_weights(DEFAULT)
    except _RefusedError:
        logger.warning(
            "The hub refused %s, so `local` means the smaller %s from now on.", DEFAULT, SMALL
        )
        return find_weights(SMALL)


def _from_hub(source: str) -> Weights:
    import httpx2
    from huggingface_hub import HfApi, RepoFile, hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    from ice._models._convert import check_convertible

    repository, quant = _split(source)
    try:
        listing = HfApi().list_repo_tree(repository, recursive=True)
        sizes = {file.path: file.size for file in listing if isinstance(file, RepoFile)}
        names = _gguf_files(repository, list(sizes), quant)
        if not names:
            names = list(filter(_CHECKPOINT_FILES.fullmatch, sizes))
            _require_checkpoint(repository, names)
            config = Path(hf_hub_download(repository, "config.json"))
            check_convertible(json.loads(config.read_bytes()), repository)
        smaller = SMALL.replace("360M", "135M") if repository == SMALL else SMALL
        logger.warning(
            "Downloading %s (%.2f GB), once.%s",
            repository,
            sum(sizes[name] for name in names) / 1e9,
            "" if "135M" in repository else f" For a smaller model: --model local:{smaller}",
        )
        first, *_ = [Path(hf_hub_download(repository, name)) for name in names]
    except (OSError, httpx2.HTTPError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise _RefusedError(
                f"The hub refused {repository} (HTTP {error.response.status_code}). Check the name"
                " in --model or ICE_MODEL; a gated model needs HF_TOKEN.",
                fatal=True,
            ) from None
        raise ModelError(
            f"Could not download {repository}: {shorten(str(error), 200)}. Check the network and"
            " the free disk space and try again, or use --model local:<.gguf file>.",
            fatal=True,
        ) from None
    return Weights(source, first if first.suffix == ".gguf" else _converted(first.parent, quant))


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
    precision = quant or "Q8_0"
    if precision not in ("F16", "Q8_0"):
        raise ModelError(f"Cannot convert safetensors to {quant}. Use Q8_0 or F16.", fatal=True)
    stamps = sorted((file.name, file.stat().st_mtime_ns) for file in folder.glob("*.safetensors"))
    target = _folder() / f"{digest(str(folder.absolute()), stamps)}-{precision}.gguf"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from ice._models._convert import convert

            logger.warning("Converting the model to GGUF (%s), once.", precision)
            partial = target.with_suffix(".partial")
            convert(folder, partial, cast("Precision", precision))
            partial.replace(target)
    return target
