"""Put a stored request to a model again."""

import dataclasses

from ice._values import Plain, digest
from ice.agents._agent import Agent, answer_task
from ice.agents._task import Task
from ice.store import Call, is_declared


def was_asked_of(call: Call, model: str) -> bool:
    """Say whether a call went to this model, rather than to a person or an agent's own."""
    return call.key == digest(call.kind, call.name, model, call.args)


async def ask_again(call: Call, model: str | None = None, **changes: Plain) -> Plain:
    """Return a new result of a `classify`, `write`, `complete` or `chat`, as a fork takes it.

    `changes` replace its arguments. The result of a `classify` is its most probable choice.
    """
    agent, args = Agent(model), call.args | changes
    if is_declared(call):
        unused: dict[str, Plain] = {"max_tokens": 1, "temperature": 0.0, "thinking": False}
        result = await answer_task(agent, Task(name=str(call.step), **unused | args))
        return result.best if call.choices else result
    if call.choices:
        return (await agent.classify(**args))[0].best
    if call.name == "complete":
        return await agent.complete(**args)
    args.pop("thinking", None)
    reply = await agent.chat(**args)
    return {"text": reply.text, "tool_calls": list(map(dataclasses.asdict, reply.tool_calls))}
