"""Turn a BERT or XLM-RoBERTa checkpoint into an 8-bit ONNX model, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own, fused operators."""


def convert(folder: Path, target: Path) -> None:
    """Write a model of one text's tokens. It gives vectors to average, or else a pair's logit."""
    config = _read(folder / "config.json")
    if config.get("model_type") not in ("bert", "xlm-roberta") or config["hidden_act"] != "gelu":
        raise ValueError("only BERT and XLM-RoBERTa are converted. Use an ONNX build of it.")
    graph = _Graph(folder / "model.safetensors", config)
    # RoBERTa counts positions from after its padding token.
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    state = graph.embedded(first_position)
    for number in range(config["num_hidden_layers"]):
        state = graph.layer(state, f"encoder.layer.{number}")
    if config["architectures"][0].endswith("ForSequenceClassification"):
        state = graph.classified(graph.first_token(state))
    elif _read(folder / "1_Pooling/config.json").get("pooling_mode_cls_token"):
        state = graph.first_token(state)

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(state, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
    )
    trained_on = _read(folder / "sentence_bert_config.json").get("max_seq_length", 512)
    longest = min(trained_on, config["max_position_embeddings"] - first_position)
    helper.set_model_props(model, {"max_tokens": str(longest)})
    onnx.save_model(model, target, "protobuf")


class _Graph:
    """Each method adds operators, and returns the name of their output."""

    def __init__(self, checkpoint: Path, config: dict[str, Any]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._config = config
        self._tensors = {
            name.removeprefix("bert.").removeprefix("roberta."): tensor
            for name, tensor in gguf.utility.SafetensorsLocal(checkpoint).tensors.items()
        }

    def embedded(self, first_position: int) -> str:
        table, scales = _quantised(self._weights("embeddings.word_embeddings.weight"), 127)
        words = self._add("Cast", self._add("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self._add("Mul", words, self._add("Gather", scales[:, None], "input_ids"))
        types = self._weights("embeddings.token_type_embeddings.weight")
        types = np.resize(types, (2, types.shape[1]))  # With one type, both texts have it.
        positions = self._weights("embeddings.position_embeddings.weight")[first_position:]
        length = self._add("Shape", "input_ids", start=1)
        words = self._add("Add", words, self._add("Slice", positions, np.array([0]), length))
        return self._normalised(words, self._add("Gather", types, "token_type_ids"), "embeddings")

    def layer(self, state: str, name: str) -> str:
        parts = (
            self._linear(state, f"{name}.attention.self.{part}")
            for part in ("query", "key", "value")
        )
        heads = self._config["num_attention_heads"]
        attended = self._add("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        state = self._normalised(attended, state, f"{name}.attention.output")
        wide = self._add("Gelu", self._linear(state, f"{name}.intermediate.dense"), domain=_RUNTIME)
        return self._normalised(self._linear(wide, f"{name}.output.dense"), state, f"{name}.output")

    def first_token(self, state: str) -> str:
        return self._add("Gather", state, np.array([0]), axis=1)

    def classified(self, state: str) -> str:
        hidden, last = "pooler.dense", "classifier"
        if "classifier.dense.weight" in self._tensors:
            hidden, last = "classifier.dense", "classifier.out_proj"
        return self._linear(self._add("Tanh", self._linear(state, hidden)), last)

    def _linear(self, state: str, name: str) -> str:
        # Seven bits, because eight overflow on processors without VNNI.
        weights, scales = _quantised(self._weights(f"{name}.weight"), 63)
        bias = self._weights(f"{name}.bias")
        return self._add(
            "DynamicQuantizeMatMul", state, weights.T, scales, "", bias, domain=_RUNTIME
        )

    def _normalised(self, state: str, skipped: str, name: str) -> str:
        scale, bias = (self._weights(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        options = {"domain": _RUNTIME, "epsilon": self._config["layer_norm_eps"]}
        return self._add("SkipLayerNormalization", state, skipped, scale, bias, **options)

    def _add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _weights(self, name: str) -> NDArray[np.float32]:
        tensor = self._tensors[name]
        data = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
        return gguf.quants.dequantize(data, gguf.GGMLQuantizationType[tensor.dtype])


def _quantised(matrix: NDArray[np.float32], most: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return whole numbers up to `most`, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / most
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}
