"""Convert a Llama-architecture safetensors checkpoint to GGUF, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import gguf
import numpy as np
from numpy.typing import NDArray

from ice.errors import ModelError

Precision = Literal["F16", "Q8_0"]

_USE_GGUF = "Use a GGUF build of it instead: --model local:<GGUF repository or .gguf file>."


def check_convertible(config: dict[str, Any], name: str) -> None:
    """Refuse a checkpoint that `convert` would get wrong. It needs only `config.json`."""
    architecture = (config.get("architectures") or ["unknown"])[0]
    if architecture != "LlamaForCausalLM":
        raise ModelError(
            f"Cannot convert {name}: its architecture is {architecture}. {_USE_GGUF}", fatal=True
        )
    if config.get("rope_scaling"):
        raise ModelError(f"Cannot convert {name}: it scales RoPE. {_USE_GGUF}", fatal=True)


def convert(folder: Path, target: Path, precision: Precision) -> None:
    """Write the checkpoint in `folder` to `target`."""
    config = _read_json(folder / "config.json")
    check_convertible(config, str(folder))
    heads = config["num_attention_heads"]
    kv_heads = config.get("num_key_value_heads", heads)

    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base(config.get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, folder, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in _tensors(folder):
        if name.endswith("q_proj.weight"):
            tensor = _interleave(tensor, heads)
        elif name.endswith("k_proj.weight"):
            tensor = _interleave(tensor, kv_heads)
        kind = gguf.GGMLQuantizationType["F32" if tensor.ndim == 1 else precision]
        gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if gguf_name is not None:
            writer.add_tensor(gguf_name, gguf.quants.quantize(tensor, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(folder / "tokenizer.json")
    # llama.cpp knows pre-tokenizers by name only, and a wrong one splits text wrongly in silence.
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if [splitter["type"] for splitter in splitters] != ["Digits", "ByteLevel"]:
        raise ModelError(
            f"Cannot convert {folder}: only SmolLM's tokenizer is known. {_USE_GGUF}", fatal=True
        )
    tokens = {index: token for token, index in tokenizer["model"]["vocab"].items()}
    tokens |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    special = {added["id"] for added in tokenizer["added_tokens"] if added["special"]}
    ids = range(config["vocab_size"])

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens.get(index, f"[PAD{index}]") for index in ids])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if index in special else gguf.TokenType.NORMAL for index in ids]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    # Read directly because numpy has no bfloat16, so the safetensors library cannot load one.
    for file in sorted(folder.glob("*.safetensors")):
        data = np.memmap(file, mode="r")
        start = 8 + int(data[:8].view("<u8")[0])
        header = json.loads(data[8:start].tobytes())
        header.pop("__metadata__", None)
        for name, entry in header.items():
            raw = data[start:][slice(*entry["data_offsets"])]
            if entry["dtype"] == "BF16":
                values = (raw.view("<u2").astype("<u4") << 16).view("<f4")
            else:
                values = raw.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).astype("<f4")
            yield name, np.asarray(values).reshape(entry["shape"])


def _interleave(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder rows from the half-split rotary layout to llama.cpp's interleaved one."""
    halves = weight.reshape(heads, 2, weight.shape[0] // heads // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
