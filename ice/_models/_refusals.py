"""Amend a profile from a server's refusal, so that the request can be made another way."""

import re
from collections.abc import Mapping
from typing import Any

from ice._models._faults import RefusedError
from ice._models._profiles import THINKING_TOKENS, Profile

_OPTIONAL = (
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
_ADJUSTABLE = ("logprobs", "top_logprobs", "max_tokens", "max_completion_tokens")
_ALIASES = {
    "reasoning": "reasoning_effort",
    "thinking": "reasoning_effort",
    "chat_template": "chat_template_kwargs",
    "effort": "output_config",
    "json_schema": "response_format",
    "requested parameters": "provider",
    "routing requirements": "provider",
}
_UNKNOWN = re.compile("unsupported|not supported|unrecogni|unknown|not permitted", re.IGNORECASE)
_NO_TOOLS = re.compile(
    r"enable-auto-tool-choice|tools param requires|support (tools|tool use|tool calling)"
    r"|\btools\b[^.]{0,40}not supported",
    re.IGNORECASE,
)


def learn(
    profile: Profile, sent: Mapping[str, Any], refusal: RefusedError, *, thinking: bool
) -> None:
    """Adapt to a refusal of `sent`, where it names something that a request can do without."""
    said = refusal.said
    if refusal.too_long:
        return
    if "tools" in sent and _NO_TOOLS.search(said):
        profile.tools = False
        return
    if "Could not finish the message" in said:
        if (tried := sent.get(profile.limit_name, 0)) < THINKING_TOKENS:
            profile.least_tokens = max(profile.least_tokens, 16)
            profile.always_thinks |= tried >= 16
        return
    switches = profile.switches(thinking)
    match name := _blamed(sent, refusal):
        case "top_logprobs":
            cap = re.search(r"(?:equal to|at most|and|allowed:?|maximum(?: of)?) (\d+)", said)
            lower = int(cap[1]) if cap and int(cap[1]) < sent[name] else 5
            profile.top_logprobs = min(profile.top_logprobs, lower) if lower < sent[name] else 0
        case "logprobs":
            profile.top_logprobs = 0
        case "max_tokens" if "max_completion_tokens" in said or _UNKNOWN.search(said):
            profile.limit_name = "max_completion_tokens"
        case "max_completion_tokens" if _UNKNOWN.search(said):
            profile.limit_name = "max_tokens"
        case "response_format" if sent[name]["json_schema"].get("strict"):
            profile.refused.add("strict")
        case str() if name in _OPTIONAL:
            if switches and switches[0].get(name):
                del switches[0]
            elif thinking and switches:  # It may be refused only beside thinking.
                switches[0][name] = None
            else:
                profile.refused.add(name)


def _blamed(sent: Mapping[str, Any], refusal: RefusedError) -> str | None:
    """Find the parameter that a refusal is about: the one that it names, or mentions first."""
    if "top_logprobs" in sent and "max allowed" in refusal.said:  # vLLM calls it logprobs.
        return "top_logprobs"
    own = ((name, name) for name in (*_OPTIONAL, *_ADJUSTABLE))
    names = {word: name for word, name in (*_ALIASES.items(), *own) if name in sent}
    for text in (refusal.parameter or "", refusal.said):
        if names and (found := re.search(rf"\b({'|'.join(names)})\b", text, re.IGNORECASE)):
            return names[found[1].lower()]
    return None
