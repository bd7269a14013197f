"""From an agent's name and the settings to who is asked."""

import functools
import logging

from ice import settings

logger = logging.getLogger("ice")

_PEOPLE = ("human", "augmented", "approval")
# ICE's agents stood for models that are no longer served.
_RETIRED = frozenset(
    {
        "adherence-tfew",
        "adherence-tfew-multi",
        "chatgpt",
        "curie",
        "embedding-ada",
        "gpt-4",
        "instruct-reasoning",
        "instruct-reasoning-crowd",
        "mono-t5",
        "qasper",
    }
)


def resolve(name: str | None) -> tuple[str, str]:
    """Return the mode, and the model as `--model` would name it."""
    now = settings.current()
    mode, model = (name, None) if name in _PEOPLE else (now.mode, name)
    if mode == "fake":
        return "machine", "fake"
    if model in _RETIRED:
        _say_retired(model)
    if not model or model == "instruct" or model in _RETIRED:
        model = now.model
    return mode or now.mode, model


def embedding_model(agent_name: str | None = None) -> str:
    """Name the model that embeds for an agent.

    That is the agent's own if "embed" is in its name, or else the `embedding_model` setting. By
    default it is `local`, or `fake` beside the fake model.
    """
    _, model = resolve(agent_name)
    if model == agent_name and "embed" in model.lower():
        return model
    return settings.current().embedding_model or ("fake" if model == "fake" else "local")


@functools.cache
def _say_retired(name: str) -> None:
    logger.warning("ICE's agent %r is retired, so the model in the settings answers for it.", name)
