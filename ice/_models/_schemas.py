"""A JSON schema, in the forms that different models take best."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ice._models._protocol import Message
from ice._models._text import text_of

Schema = Mapping[str, Any]

_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "format", "pattern")


def closed(schema: Any) -> Any:
    """Allow an object only the fields that it lists. Left open, a small model adds its own."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, Mapping):
        return schema
    lists_fields = schema.get("type") == "object" and "properties" in schema
    shut = {"additionalProperties": False} if lists_fields else {}
    return shut | {key: closed(value) for key, value in schema.items()}


def as_object(schema: Schema) -> Schema:
    """Put any other value in a field named `value`, for servers that take only objects."""
    if schema.get("type") == "object":
        return schema
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    value = {key: part for key, part in schema.items() if key not in shared}
    return {"type": "object", "properties": {"value": value}, "required": ["value"], **shared}


def unwrapped(text: str, schema: Schema | None) -> str:
    """Undo `as_object` on a reply, where the model has followed it."""
    if schema is None or as_object(schema) is schema:
        return text
    try:
        data = json.loads(text.strip("`").removeprefix("json"))
    except ValueError:
        return text
    wrapped = isinstance(data, dict) and data.keys() == {"value"}
    return json.dumps(data["value"], ensure_ascii=False) if wrapped else text


def with_schema(
    messages: Sequence[Message], schema: Schema | None, *, brief: bool = False
) -> list[Message]:
    """Show the model the schema too: a grammar enforces one, but does not explain it.

    `brief` is for a small model, which would copy a schema's own words into its reply.
    """
    if schema is None:
        return list(messages)
    if brief:
        instruction = f"Reply with JSON alone, of this form: {_sketch(schema, schema, ())}"
    else:
        shown = json.dumps(schema, ensure_ascii=False)
        instruction = f"Reply with JSON alone, a value that follows this schema: {shown}"
    first, *rest = messages
    if first["role"] == "system":
        return [{"role": "system", "content": f"{text_of(first)}\n\n{instruction}"}, *rest]
    return [{"role": "system", "content": instruction}, *messages]


def _sketch(node: Any, root: Schema, inside: tuple[str, ...]) -> str:
    if not isinstance(node, Mapping):
        return "any"
    notes = [f"{key} {node[key]}" for key in _LIMITS if key in node]
    if node is not root and "description" in node:
        notes.insert(0, " ".join(node["description"].split()))
    return _form(node, root, inside) + (f" ({'; '.join(notes)})" if notes else "")


def _form(node: Schema, root: Schema, inside: tuple[str, ...]) -> str:
    if reference := node.get("$ref"):
        name = reference.rpartition("/")[2]
        target = None if name in inside else root.get("$defs", {}).get(name)
        return _sketch(target, root, (*inside, name)) if target else "{...}"
    if listed := node.get("enum", [node["const"]] if "const" in node else None):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in listed)
    if options := node.get("anyOf") or node.get("oneOf"):
        return " | ".join(_sketch(option, root, inside) for option in options)
    if "properties" in node:
        fields = (f'"{k}": {_sketch(v, root, inside)}' for k, v in node["properties"].items())
        return f"{{{', '.join(fields)}}}"
    if "prefixItems" in node:
        return f"[{', '.join(_sketch(item, root, inside) for item in node['prefixItems'])}]"
    if "items" in node:
        return f"[{_sketch(node['items'], root, inside)}, ...]"
    return str(node.get("type", "any"))
