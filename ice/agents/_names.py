"""From an agent's name and the settings to who is asked."""

from ice import settings

_PEOPLE = ("human", "augmented", "approval")


def resolve(name: str | None) -> tuple[str, str]:
    """Return the mode, and the model as `--model` would name it."""
    now = settings.current()
    mode, model = (name, None) if name in _PEOPLE else (now.mode, name)
    if mode == "fake":
        return "machine", "fake"
    return mode or now.mode, model or now.model


def embedding_model(agent_name: str | None = None) -> str:
    """Name the model that embeds for an agent.

    That is the agent's own if "embed" is in its name, or else the `embedding_model` setting. By
    default it is `local`, or `fake` beside the fake model.
    """
    _, model = resolve(agent_name)
    if model == agent_name and "embed" in model.lower():
        return model
    return settings.current().embedding_model or ("fake" if model == "fake" else "local")
