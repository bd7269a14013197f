"""Tokens, chat templates and probabilities from llama.cpp, in this process or on a server."""

import re
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ice._models._exact import Token, Tokens

Send: TypeAlias = Callable[[str, Mapping[str, Any] | None], Awaitable[dict[str, Any]]]
"""Post a body to a path or, given none, get it."""

_TOP_TOKENS = 64
_BETWEEN_TEXTS = -1
# A template that tells the date would give another prompt, and so another answer, every day.
_DATE_LINE = re.compile(r"^(Today Date|Current date): .*\n", re.MULTILINE)
# SmolLM3's template obeys these and cuts them out, even from an address such as /thinkpad.
_TEMPLATE_FLAG = re.compile(r"/(no_think|think|system_override)")


class LlamaTokens:
    # Another branch would be read in another slot, which would have to read the prompt first.
    branches = 1

    def __init__(self, send: Send) -> None:
        self._send = send

    async def tokenize(
        self, texts: Sequence[str], *, first: bool = False, controls: bool = False
    ) -> list[Tokens]:
        """Return each text's tokens. `first` means that the first text starts a prompt.

        Without `controls`, text that spells a control token, such as the end of a turn, stays text.
        """
        # The server leaves a number among the texts as it is, so one request serves for all.
        content = [part for text in texts for part in (text, _BETWEEN_TEXTS)]
        request = {"content": content, "add_special": first, "parse_special": controls}
        tokens, pieces, start = (await self._send("/tokenize", request))["tokens"], [], 0
        for _ in texts:
            end = tokens.index(_BETWEEN_TEXTS, start)
            pieces.append(tuple(tokens[start:end]))
            start = end + 1
        return pieces

    async def prompt(self, text: str) -> Tokens:
        return (await self.tokenize([text], first=True))[0]

    async def render(self, turns: Sequence[Mapping[str, str]], thinking: bool = False) -> Tokens:
        """Return a conversation's tokens under the model's own chat template."""
        texts = [turn["content"] for turn in turns]
        plain, parsed = await self.tokenize(texts), await self.tokenize(texts, controls=True)
        # Text that would give orders goes round the template, and is tokenised apart.
        mark, shown = secrets.token_hex(8), []
        for index, text in enumerate(texts):
            gives_orders = plain[index] != parsed[index] or _TEMPLATE_FLAG.search(text)
            content = f"{mark}{index}{mark}" if gives_orders else text
            shown.append({**turns[index], "content": content})
        request = {"messages": shown, "chat_template_kwargs": {"enable_thinking": thinking}}
        prompt = (await self._send("/apply-template", request))["prompt"]
        if (date := _DATE_LINE.search(prompt)) and not any(date[0][:-1] in text for text in texts):
            prompt = prompt.replace(date[0], "", 1)

        parts = prompt.split(mark)
        tokens, *rest = await self.tokenize(parts[::2], first=True, controls=True)
        for number, following in zip(parts[1::2], rest, strict=True):
            tokens += plain[int(number)] + following
        return tokens

    async def next_tokens(self, context: Tokens, wanted: Tokens = ()) -> Mapping[int, Token]:
        # The log-probability reported for a forced token is the one from before forcing.
        found = await self._predict(context, wanted[:1], _TOP_TOKENS)
        if not found or (wanted and wanted[0] not in found):
            # Nothing is reported after part of a character: force a whole one and read them all.
            vocabulary = (await self._send("/v1/models", None))["data"][0]["meta"]["n_vocab"]
            [whole] = await self.tokenize(["a"])
            found = await self._predict(context, whole[-1:], vocabulary if wanted else _TOP_TOKENS)
        return found

    async def _predict(self, context: Tokens, forced: Tokens, count: int) -> dict[int, Token]:
        request = {"prompt": context, "n_predict": 1, "n_probs": count, "temperature": 0}
        reply = await self._send(
            "/completion", request | {"logit_bias": [[t, 1e3] for t in forced]}
        )
        return {
            token["id"]: Token(token["token"], token["logprob"])
            for position in reply.get("completion_probabilities", ())
            for token in (position, *position["top_logprobs"])
        }
