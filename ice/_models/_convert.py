"""Convert a SmolLM checkpoint from safetensors to GGUF, without torch and in little memory."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from ice._models._progress import Progress
from ice.errors import ModelError

PRECISIONS = {"F16": 16, "Q8_0": 8.5, "Q4_0": 4.9}
"""The bits that each takes for a weight, about."""

_ARCHITECTURES = {
    "LlamaForCausalLM": gguf.MODEL_ARCH.LLAMA,
    "SmolLM3ForCausalLM": gguf.MODEL_ARCH.SMOLLM3,
}
# llama.cpp knows pre-tokenizers by name only, and a wrong one splits text wrongly in silence.
_PRE_TOKENIZERS: dict[tuple[object, ...], str] = {
    (gguf.MODEL_ARCH.LLAMA, "Digits", "ByteLevel"): "smollm",
    (gguf.MODEL_ARCH.SMOLLM3, "Split", "ByteLevel"): "smaug-bpe",
}
_ROWS_AT_ONCE = 1024
_USE_GGUF = "Use a GGUF build of it instead: --model local:<GGUF repository or .gguf file>."


def choose_precision(config: Path, asked: str | None, name: str) -> str:
    """Refuse a checkpoint that `convert` would get wrong. It needs only `config.json`."""
    architecture = _architecture(_read_json(config), name)
    # A small model loses too much in four bits.
    usual = "Q4_0" if architecture == gguf.MODEL_ARCH.SMOLLM3 else "Q8_0"
    if asked and asked not in PRECISIONS:
        known = ", ".join(PRECISIONS)
        raise ModelError(f"Cannot convert safetensors to {asked}. Use one of {known}.", fatal=True)
    return asked or usual


def convert(folder: Path, target: Path, precision: str) -> None:
    """Write the checkpoint in `folder` to `target`."""
    config = _read_json(folder / "config.json")
    architecture = _architecture(config, str(folder))
    heads = config["num_attention_heads"]
    kv_heads = config.get("num_key_value_heads", heads)

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 1e4))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, folder, architecture, config["vocab_size"])

    # The file lists every tensor before any data, so that they can then be written one by one.
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {}
    for stored_name, tensor in _tensors(folder):
        if name := names.get_name(stored_name, try_suffixes=(".weight", ".bias")):
            kind = _kind(stored_name, tensor, precision)
            size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
            writer.add_tensor_info(name, tensor.shape, np.dtype("f4"), size, raw_dtype=kind)
            tensors[stored_name] = tensor
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    progress = Progress()
    for done, (name, tensor) in enumerate(tensors.items(), 1):
        # Each row's bytes, as they are stored: numpy has no bfloat16.
        rows = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
        if name.endswith("q_proj.weight"):
            rows = _interleave(rows, heads)
        elif name.endswith("k_proj.weight"):
            rows = _interleave(rows, kv_heads)
        writer.write_tensor_data(_quantised(rows, tensor.dtype, _kind(name, tensor, precision)))
        progress.tell(f"Converted {done / len(tensors):.0%} of the model.")
    writer.close()


def _architecture(config: dict[str, Any], name: str) -> gguf.MODEL_ARCH:
    architecture = (config.get("architectures") or ["unknown"])[0]
    if architecture not in _ARCHITECTURES:
        raise ModelError(
            f"Cannot convert {name}: its architecture is {architecture}. {_USE_GGUF}", fatal=True
        )
    if config.get("rope_scaling"):
        raise ModelError(f"Cannot convert {name}: it scales RoPE. {_USE_GGUF}", fatal=True)
    return _ARCHITECTURES[architecture]


def _add_tokenizer(
    writer: gguf.GGUFWriter, folder: Path, architecture: gguf.MODEL_ARCH, size: int
) -> None:
    tokenizer = _read_json(folder / "tokenizer.json")
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    name = _PRE_TOKENIZERS.get((architecture, *(splitter["type"] for splitter in splitters)))
    if name is None:
        raise ModelError(
            f"Cannot convert {folder}: only SmolLM's tokenizers are known. {_USE_GGUF}", fatal=True
        )
    tokens = {index: token for token, index in tokenizer["model"]["vocab"].items()}
    tokens |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    types = {
        added["id"]: gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        for added in tokenizer["added_tokens"]
    }

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(name)
    writer.add_token_list([tokens.get(index, f"[PAD{index}]") for index in range(size)])
    writer.add_token_types([types.get(index, gguf.TokenType.NORMAL) for index in range(size)])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> Iterator[tuple[str, LocalTensor]]:
    for path in sorted(folder.glob("*.safetensors")):
        with _reading(path):
            for name, tensor in SafetensorsLocal(path).tensors.items():
                tensor.mmap_bytes()  # It fails now, before any writing, if the file is cut short.
                yield name, tensor


def _kind(name: str, tensor: LocalTensor, precision: str) -> gguf.GGMLQuantizationType:
    if len(tensor.shape) == 1:
        return gguf.GGMLQuantizationType.F32
    # These give each token its probability, and are few.
    if precision == "Q4_0" and name.endswith(("embed_tokens.weight", "lm_head.weight")):
        return gguf.GGMLQuantizationType.Q8_0
    return gguf.GGMLQuantizationType[precision]


def _quantised(rows: NDArray[Any], stored: str, kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    parts = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
    floats = (gguf.quants.dequantize(part, gguf.GGMLQuantizationType[stored]) for part in parts)
    return np.concatenate([gguf.quants.quantize(part, kind) for part in floats])


def _interleave(weight: NDArray[Any], heads: int) -> NDArray[Any]:
    """Reorder rows from the half-split rotary layout to llama.cpp's interleaved one."""
    halves = weight.reshape(heads, 2, weight.shape[0] // heads // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def _read_json(path: Path) -> Any:
    with _reading(path):
        return json.loads(path.read_bytes())


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError:
        raise ModelError(
            f"{path} is damaged or incomplete. Fetch it again; in a Git clone, run `git lfs pull`.",
            fatal=True,
        ) from None
