"""What `chat` returns, and the type that it may be held to."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ice._models import ToolCall, json_values
from ice._text import shorten
from ice._values import Plain
from ice.agents._typed_dicts import admit_typed_dicts
from ice.errors import UsageError


@dataclass(frozen=True)
class Reply:
    """The next turn of a conversation."""

    text: str
    value: Any = None
    """An instance of `returns`, where that was given and no tool is called."""
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False
    """Whether the token limit ended it."""

    @property
    def message(self) -> dict[str, Any]:
        """This turn as a message, to go before its tools' results in the next request."""
        calls = {"tool_calls": list(map(_as_sent, self.tool_calls))} if self.tool_calls else {}
        return {"role": "assistant", "content": self.text, **calls}


def _as_sent(call: ToolCall) -> dict[str, Any]:
    # Some servers refuse a whole conversation in which any arguments are not an object.
    arguments = call.arguments if isinstance(call.arguments, Mapping) else {}
    function = {"name": call.name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    state = {"state": call.state} if call.state else {}
    return {"id": call.id, "type": "function", "function": function, **state}


class Shape:
    """A type or a JSON schema. Its checks raise `ValueError`, saying what is wrong."""

    def __init__(self, returns: Any) -> None:
        self.schema: dict[str, Any]
        if isinstance(returns, Mapping):
            self.schema, self._adapter = _checked(dict(returns)), None
            return
        from pydantic import PydanticUserError

        try:
            self._adapter, self.schema = _adapt(returns)
        except (PydanticUserError, TypeError, NameError) as error:
            raise UsageError(
                f"{returns!r} has no JSON schema: {shorten(str(error), 200)} Give `returns` a"
                " dataclass, a pydantic model, or a type made of JSON's."
            ) from None

    def read(self, text: str) -> Plain:
        """Return the JSON value in `text`, if it is a valid one."""
        valid, problem = [], "it is not JSON"
        for data in json_values(text):
            try:
                self.build(data)
            except ValueError as error:
                problem = str(error)
            else:
                valid.append(data)
        if any(data != valid[0] for data in valid):
            raise ValueError("it holds several values, not one")
        if not valid:
            raise ValueError(problem)
        return valid[0]

    def build(self, data: Plain) -> Any:
        """Return `data` as an instance of the type."""
        if self._adapter is None:
            from jsonschema import exceptions, validators

            validator = validators.validator_for(self.schema)(self.schema)
            if error := exceptions.best_match(validator.iter_errors(data)):
                raise ValueError(f"{error.json_path}: {error.message}")
            return data
        from pydantic import ValidationError

        try:
            return self._adapter.validate_json(json.dumps(data))
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'the value'}: {fault['msg']}"
                for fault in error.errors()[:5]
            )
            raise ValueError("; ".join(faults)) from None


def bounded(schema: Any, characters: int, items: int) -> Any:
    """Limit the strings, integers and lists that have no limit, for a model that runs on and on."""
    if isinstance(schema, list):
        return [bounded(item, characters, items) for item in schema]
    if not isinstance(schema, dict):
        return schema
    limits = {}
    if schema.get("type") == "string" and not schema.keys() & {
        "enum",
        "const",
        "format",
        "pattern",
    }:
        limits = {"maxLength": max(characters, schema.get("minLength", 0))}
    elif schema.get("type") == "integer" and not any("imum" in key for key in schema):
        limits = {"minimum": -(10**9), "maximum": 10**9}
    elif schema.get("type") == "array":
        limits = {"maxItems": max(items, schema.get("minItems", 0))}
    return limits | {key: bounded(value, characters, items) for key, value in schema.items()}


def _adapt(returns: Any) -> tuple[Any, dict[str, Any]]:
    try:
        hash(returns)
    except TypeError:
        return _kept.__wrapped__(returns, "")
    # `Literal["a", "b"]` equals `Literal["b", "a"]`, but order matters, and their reprs differ.
    return _kept(returns, repr(returns))


@functools.lru_cache(maxsize=256)
def _kept(returns: Any, spelling: str) -> tuple[Any, dict[str, Any]]:
    from pydantic import TypeAdapter

    admit_typed_dicts(returns)
    adapter = TypeAdapter(returns)
    return adapter, adapter.json_schema()


def _checked(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import SchemaError, validators

    try:
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise UsageError(f"`returns` is not a JSON schema: {error.message}.") from None
    return schema
