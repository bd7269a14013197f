"""A sentence embedding model in this process, on ONNX Runtime."""

import asyncio
import functools
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ice._async import in_daemon_thread
from ice._models._protocol import Embeddings, Usage
from ice._models._threads import threads
from ice._text import shorten
from ice.errors import ModelError

DEFAULT = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
"""The length that MiniLM is made for. The rest of a text is not read."""

_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")

logger = logging.getLogger("ice")

_thread = ThreadPoolExecutor(1, "ice-embedder")


class LocalEmbedder:
    def __init__(self, source: str) -> None:
        self._source = source or DEFAULT
        self._encoder: _Encoder | None = None
        self._loading = threading.Lock()

    async def identity(self) -> str:
        folder = Path(self._source).expanduser()
        stamps = [(folder / name).stat().st_mtime_ns for name in _FILES if (folder / name).exists()]
        return f"onnx {self._source} {stamps}"

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        encoder = self._encoder or await in_daemon_thread(self._load)
        # One at a time: quantisation is scaled by the batch, and a vector must not depend on that.
        found = [await asyncio.wrap_future(_thread.submit(encoder, text)) for text in texts]
        usage = Usage(f"local:{self._source}", sum(tokens for _, tokens in found), 0, cost=0.0)
        return Embeddings([vector for vector, _ in found], usage)

    def _load(self) -> "_Encoder":
        with self._loading:
            try:
                self._encoder = self._encoder or _Encoder(*map(self._fetch, _FILES))
            except Exception as error:  # The hub and the runtime share no narrower class.
                raise ModelError(
                    f"Could not load the embedding model {self._source}:"
                    f" {shorten(str(error), 200)} Check the network, or give --embedding-model"
                    f" local:<folder with {' and '.join(_FILES)}>.",
                    fatal=True,
                ) from None
            return self._encoder

    def _fetch(self, name: str) -> str:
        if (folder := Path(self._source).expanduser()).is_dir():
            return str(folder / name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(self._source, name), str):
            return cached
        if name == _FILES[0]:
            logger.warning("Downloading the embedding model %s, once.", self._source)
        return hf_hub_download(self._source, name)


class _Encoder:
    def __init__(self, model: str, vocabulary: str) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

        self._encode = functools.partial(
            Tokenizer.from_file(vocabulary).compile().encode,
            padding=None,
            truncation=Truncation(max_length=MAX_TOKENS),
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads()
        # Spinning threads would take the cores from the language model.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> tuple[list[float], int]:
        """Return the mean of a text's token vectors, and how many there were."""
        tokens = self._encode(text[: MAX_TOKENS * 64])
        inputs = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {wanted.name: [inputs[wanted.name]] for wanted in self._session.get_inputs()}
        return self._session.run(None, feed)[0][0].mean(axis=0).tolist(), len(tokens)
