"""A JSON schema, in the forms that different models take best."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ice._models._protocol import Message
from ice._models._text import text_of

Schema = Mapping[str, Any]

_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "format", "pattern")
_STRICT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "anyOf"),
    *("enum", "const", "$ref", "$defs", "title", "description"),
}
_OPENING = re.compile(r"```(?:json\w*|[a-z]+(?=\r?\n[^`]))?\s*|[\[{]", re.IGNORECASE)
_FENCE_END = re.compile(r"\s*```")
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"')


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


_DECODER = json.JSONDecoder(parse_constant=_refuse, strict=False)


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
    values = json_values(text)
    wrapped = [data for data in values if isinstance(data, dict) and data.keys() == {"value"}]
    if wrapped and all(data == wrapped[0] for data in wrapped):
        return json.dumps(wrapped[0]["value"], ensure_ascii=False)
    return text


def json_values(text: str) -> list[Any]:
    """Return the JSON in a reply: all of it, or else what is fenced, or else what stands in prose.

    Nothing is taken from inside a broken value, or from before one that is cut off.
    """
    with contextlib.suppress(ValueError, RecursionError):
        return [_DECODER.decode(text)]
    fenced: list[Any] = []
    bare: list[Any] = []
    at, unclosed = 0, False
    while found := _OPENING.search(text, at):
        in_fence = found[0].startswith("`")
        try:
            value, at = _DECODER.raw_decode(text, found.end() if in_fence else found.start())
        except (ValueError, RecursionError):
            at = found.end() if in_fence else _closing(text, found.start())
            if not at:  # It is cut off, or is prose such as "[0, 1)". Only a fence can follow.
                unclosed = True
                if (at := text.find("\n```", found.end())) < 0:
                    break
            continue
        if in_fence and (end := _FENCE_END.match(text, at)):
            fenced.append(value)
            at = end.end()
        elif isinstance(value, (dict, list)):
            bare.append(value)
    return fenced if fenced or unclosed else bare


def _closing(text: str, start: int) -> int:
    """Find the end of the bracket that opens at `start`, or give 0."""
    depth = 0
    for found in _BRACKET_OR_STRING.finditer(text, start):
        depth += (found[0] in "[{") - (found[0] in "]}")
        if not depth:
            return found.end()
    return 0


def is_strict(schema: Any) -> bool:
    """Say whether OpenAI can enforce a schema: plain keywords, and every field required."""
    if not isinstance(schema, Mapping) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if "$ref" in schema or not schema.keys() & {"type", "anyOf"}:
        return schema.keys() == {"$ref"}
    fields = schema.get("properties", {})
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != fields.keys()
    ):
        return False
    items = [schema.get("items")] if schema.get("type") == "array" else []
    inner = [*fields.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ()), *items]
    return all(map(is_strict, inner))


def inlined(schema: Schema) -> Any:
    """Write out what each `$ref` points to. One that holds itself becomes any object."""

    def expand(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [expand(item, inside) for item in node]
        if not isinstance(node, Mapping):
            return node
        rest = {key: expand(part, inside) for key, part in node.items() if key != "$defs"}
        name = str(node.get("$ref")).removeprefix("#/$defs/")
        if name not in schema.get("$defs", ()):
            return rest
        del rest["$ref"]
        if name in inside:
            return {"type": "object"} | rest
        return expand(schema["$defs"][name], (*inside, name)) | rest

    return expand(schema, ())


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
