"""What each provider is and can do, as data. A profile starts here, and learns from refusals."""

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

THINKING_TOKENS = 4096
"""Added to the token limit of a model whose thinking cannot be switched off."""


@dataclass(frozen=True)
class Provider:
    url: str
    url_setting: str
    key_setting: str
    needs_key: bool = False
    """Whether it does at its default address."""
    self_hosted: bool = False
    concurrency: int = 16


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", True),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", True, concurrency=8
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", True
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434/v1", "OLLAMA_BASE_URL", "OLLAMA_API_KEY", False, True, 4
    ),
    "vllm": Provider("http://127.0.0.1:8000/v1", "VLLM_BASE_URL", "VLLM_API_KEY", False, True, 64),
    "llamacpp": Provider(
        "http://127.0.0.1:8080/v1", "LLAMACPP_BASE_URL", "LLAMACPP_API_KEY", False, True, 4
    ),
}


@dataclass
class Profile:
    """What a model at a server takes."""

    exact: Literal["llamacpp", "vllm"] | None = None
    """How to ask for the probability of any token."""
    continues: bool = False
    """Whether it continues raw text, as the embedded model does."""
    top_logprobs: int = 20
    limit_name: str = "max_tokens"
    least_tokens: int = 1
    thinks: bool = False
    extras: Mapping[str, Any] = field(default_factory=lambda: {"reasoning_effort": "none"})
    """Sent with every chat, to switch thinking off."""
    logprob_extras: Mapping[str, Any] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)

    def fit(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """Return `body` as this model takes it."""
        fitted = dict(body)
        if "messages" in body:
            fitted |= self.extras
            limit = max(fitted.pop("max_tokens"), self.least_tokens)
            fitted[self.limit_name] = limit + THINKING_TOKENS * self.thinks
            if self.thinks:
                fitted.pop("stop", None)  # It would end the thinking, not the answer.
        if body.get("logprobs") and "logprobs" not in self.refused:
            fitted |= {"top_logprobs": self.top_logprobs, **self.logprob_extras}
        return {name: value for name, value in fitted.items() if name not in self.refused}

    def learn(self, sent: Mapping[str, Any], parameter: str | None, message: str) -> bool:
        """Adapt to a refusal of `sent`. Return whether there is anything else to try."""
        if _TOO_LONG.search(message):
            return False
        if "Could not finish the message" in message:
            tried = sent.get(self.limit_name, 0)
            self.least_tokens, self.thinks = 16, self.thinks or tried >= 16
            return bool(tried < THINKING_TOKENS)
        match _blamed(sent, parameter, message):
            case "top_logprobs":
                cap = re.search(
                    r"(?:equal to|at most|and|allowed:?|maximum(?: of)?) (\d+)", message
                )
                lower = int(cap[1]) if cap and int(cap[1]) < sent["top_logprobs"] else 5
                if 0 < lower < sent["top_logprobs"]:
                    self.top_logprobs = min(self.top_logprobs, lower)
                else:
                    self.refused.add("logprobs")
            case "max_tokens" if "max_completion_tokens" in message or _UNKNOWN.search(message):
                self.limit_name = "max_completion_tokens"
                return self._swap("max_tokens")
            case "max_completion_tokens" if _UNKNOWN.search(message):
                self.limit_name = "max_tokens"
                return self._swap("max_completion_tokens")
            case name if name in _OPTIONAL:
                self.refused.add(name)
            case _:
                return False
        return True

    def _swap(self, name: str) -> bool:
        self.refused.add(name)
        return self.limit_name not in self.refused


_OPTIONAL = (
    "logprobs",
    "reasoning_effort",
    "chat_template_kwargs",
    "thinking",
    "temperature",
    "seed",
    "stop",
    "stop_sequences",
    "stream_options",
    "response_format",
    "output_config",
    "encoding_format",
    "provider",
)
_ALIASES = {
    "reasoning": "reasoning_effort",
    "thinking": "reasoning_effort",
    "json_schema": "response_format",
    "requested parameters": "provider",
    "routing requirements": "provider",
}
_UNKNOWN = re.compile("unsupported|not supported|unrecogni|unknown|not permitted", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)


def is_too_long(message: str) -> bool:
    return _TOO_LONG.search(message) is not None


def _blamed(sent: Mapping[str, Any], parameter: str | None, message: str) -> str | None:
    """Find the parameter that a refusal is about: the one that it names, or mentions first."""
    names = {name: name for name in (*_OPTIONAL, "top_logprobs", "max_tokens") if name in sent}
    names |= {"max_completion_tokens": "max_completion_tokens"}
    names = {word: name for word, name in (_ALIASES | names).items() if name in sent}
    if "top_logprobs" in sent and "max allowed" in message:  # vLLM calls it logprobs.
        return "top_logprobs"
    for text in (parameter or "", message):
        if names and (found := re.search(rf"\b({'|'.join(names)})\b", text, re.IGNORECASE)):
            return names[found[1].lower()]
    return None


_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
_PROFILES = {
    "gpt": Profile(
        top_logprobs=5, limit_name="max_completion_tokens", least_tokens=16, refused={"stop"}
    ),
    "anthropic": Profile(
        extras={"thinking": {"type": "disabled"}}, refused={"logprobs", "temperature", "seed"}
    ),
    "openrouter": Profile(logprob_extras={"provider": {"require_parameters": True}}),
    "vllm": Profile(exact="vllm", continues=True, extras=_NO_THINKING),
    "llamacpp": Profile(exact="llamacpp", continues=True, extras=_NO_THINKING),
}


def profile_for(provider: str, model: str) -> Profile:
    """Return a first guess, which is the caller's to change."""
    is_gpt = provider == "openai" and re.match(r"gpt-\d|o\d", model)
    return copy.deepcopy(_PROFILES.get("gpt" if is_gpt else provider, Profile()))
