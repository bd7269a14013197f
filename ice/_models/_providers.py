"""Where each provider's server is, and which variables say otherwise."""

from dataclasses import dataclass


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
