"""What a model can do, as data: what we know of it, and over that, what the user says."""

import copy
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from ice._models._tables import look_up

THINKING_TOKENS = 4096
"""Added to the token limit of a model that thinks."""

Parameters = dict[str, Any]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class Profile(msgspec.Struct, forbid_unknown_fields=True):
    """What a model at a server takes. Its refusals amend this, for the length of the process."""

    tools: bool = True
    exact: Literal["llamacpp", "vllm"] | None = None
    """How to ask for the probability of any token."""
    top_logprobs: _Count = 20
    """How many alternatives it gives for a token. With none, its replies are sampled."""
    continues: bool = False
    """Whether it continues raw text, as the embedded model does."""
    follows_instructions: bool = True
    limit_name: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    least_tokens: _Count = 1
    context_tokens: _Count = 0
    """The window that Ollama is asked for. 0 leaves it to the server."""
    always_thinks: bool = False
    thinking_off: list[Parameters] = msgspec.field(
        default_factory=lambda: [{"reasoning_effort": "none"}, {"reasoning_effort": "low"}]
    )
    """Ways to switch thinking off, or else down. The first that is not refused is used."""
    thinking_on: list[Parameters] = msgspec.field(
        default_factory=lambda: [{"reasoning_effort": "medium"}]
    )
    with_logprobs: Parameters = {}
    refused: set[str] = set()
    """Parameters that are never sent."""

    def switches(self, thinking: bool) -> list[Parameters]:
        return self.thinking_on if thinking else self.thinking_off

    def thinks(self, thinking: bool) -> bool:
        return self.always_thinks or (thinking and bool(self.thinking_on))

    def fit(self, body: Mapping[str, Any], *, thinking: bool) -> Parameters:
        """Return `body` as this model takes it."""
        fitted = dict(body)
        if "messages" in body:
            limit = max(fitted.pop("max_tokens"), self.least_tokens)
            fitted[self.limit_name] = limit + THINKING_TOKENS * self.thinks(thinking)
            if self.thinks(thinking):  # They would end the thinking, not the answer.
                fitted |= {"stop": None, "stop_sequences": None}
            for name, value in next(iter(self.switches(thinking)), {}).items():
                shared = isinstance(value, dict) and isinstance(fitted.get(name), dict)
                fitted[name] = fitted[name] | value if shared else value
        if fitted.pop("logprobs", None) and self.top_logprobs:
            fitted |= {"logprobs": True, "top_logprobs": self.top_logprobs, **self.with_logprobs}
        if "response_format" in fitted and "strict" in self.refused:
            wanted = {**fitted["response_format"]["json_schema"], "strict": False}
            fitted["response_format"] = {"type": "json_schema", "json_schema": wanted}
        return {
            name: value
            for name, value in fitted.items()
            if value is not None and name not in self.refused
        }


_GPT = {
    "top_logprobs": 5,
    "limit_name": "max_completion_tokens",
    "least_tokens": 16,
    "thinking_on": [{"reasoning_effort": "medium", "temperature": None}],
    "refused": ["stop"],
}
_OWN_TEMPLATE = {
    "continues": True,
    "thinking_off": [{"chat_template_kwargs": {"enable_thinking": False}}],
    "thinking_on": [{"chat_template_kwargs": {"enable_thinking": True}}],
}
_KNOWN: dict[str, Mapping[str, Any]] = {
    # These take tools only on a route that we do not use.
    r"openai:gpt-(6-astra|6\.1-sol)": _GPT
    | {
        "tools": False,
        "top_logprobs": 0,
        "always_thinks": True,
        "thinking_off": [{"reasoning_effort": "low"}],
        "refused": ["stop", "temperature"],
    },
    r"openai:(gpt-|o)\d": _GPT,
    "anthropic:": {
        "top_logprobs": 0,
        "thinking_off": [{"thinking": {"type": "disabled"}}, {"output_config": {"effort": "low"}}],
        "thinking_on": [
            {"thinking": {"type": "adaptive", "display": "summarized"}},
            {"thinking": {"type": "enabled", "budget_tokens": THINKING_TOKENS}},
        ],
    },
    "openrouter:": {"with_logprobs": {"provider": {"require_parameters": True}}},
    "vllm:": _OWN_TEMPLATE | {"exact": "vllm"},
    "llamacpp:": _OWN_TEMPLATE | {"exact": "llamacpp"},
}


def new_profile(model: str, own: Mapping[str, Any]) -> Profile:
    """Return what is known of `server:name`, with the user's `own` facts over it."""
    known = next((facts for start, facts in _KNOWN.items() if re.match(start, model)), {})
    return msgspec.convert(copy.deepcopy({**known, **own}), Profile, strict=False)


def own_facts(model: str) -> Parameters:
    """Return what `ICE_PROFILES` says of `provider:name`."""
    return look_up("ICE_PROFILES", model, _valid, '{"vllm:my-model": {"tools": false}}') or {}


def _valid(facts: Parameters) -> Parameters:
    try:
        msgspec.convert(facts, Profile, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(
            f"{error}; the fields are {', '.join(Profile.__struct_fields__)}"
        ) from None
    return facts
