"""How to get the probability of any token from llama.cpp, in this process or on a server."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any

from ice._models._exact import Token, Tokens

_TOP_TOKENS = 64


class LlamaTokens(abc.ABC):
    @abc.abstractmethod
    def tokenize(self, text: str) -> Tokens: ...

    @abc.abstractmethod
    def _models(self) -> dict[str, Any]:
        """Return the reply to `/v1/models`."""

    @abc.abstractmethod
    def _events(self, context: Tokens, **options: Any) -> Iterable[dict[str, Any]]:
        """Return the replies to `/completion`."""

    def next_tokens(self, context: Tokens, wanted: int | None) -> Mapping[int, Token]:
        # The log-probability reported for a forced token is the one from before forcing.
        found = self._predict(context, wanted, _TOP_TOKENS)
        if not found or (wanted is not None and wanted not in found):
            # Nothing is reported after part of a character: force a whole one and read them all.
            vocabulary = self._models()["data"][0]["meta"]["n_vocab"]
            count = _TOP_TOKENS if wanted is None else vocabulary
            found = self._predict(context, self.tokenize("a")[-1], count)
        return found

    def _predict(self, context: Tokens, forced: int | None, count: int) -> dict[int, Token]:
        bias = [] if forced is None else [[forced, 1000]]
        events = self._events(context, n_predict=1, n_probs=count, temperature=0, logit_bias=bias)
        return {
            token["id"]: Token(token["token"], token["logprob"])
            for event in events
            for position in event.get("completion_probabilities", ())
            for token in (position, *position["top_logprobs"])
        }
