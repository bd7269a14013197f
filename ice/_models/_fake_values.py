"""Random values that follow a JSON schema, for the fake model."""

import math
import random
from collections.abc import Mapping
from typing import Any

WORDS = ("amber", "brook", "cedar", "dune", "ember", "fjord", "grove", "heath", "isle", "knoll")

_FORMATS = {
    "date": "2020-01-02",
    "date-time": "2020-01-02T03:04:05Z",
    "time": "03:04:05",
    "duration": "PT1H",
    "email": "amber@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_DEEP = 4  # From here on values are as small as they may be, so that a recursive type ends.


def make_up(schema: Mapping[str, Any], generator: random.Random) -> Any:
    """Return a value for `schema`. One with a `pattern` needs `examples`."""

    def value(node: Any, depth: int) -> Any:
        node = node if isinstance(node, Mapping) else {}
        if "$ref" in node:
            target: Any = schema
            for step in node["$ref"].split("/")[1:]:
                target = target[step]
            return value(target, depth)
        if "const" in node:
            return node["const"]
        if listed := node.get("enum") or node.get("examples"):
            return generator.choice(listed)
        if options := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
            flat = [option for option in options if "$ref" not in option] if depth > _DEEP else []
            return value(generator.choice(flat or options), depth + 1)
        kind = node.get("type", "object" if "properties" in node else "string")
        match kind if isinstance(kind, str) else generator.choice(kind):
            case "object":
                fields = node.get("properties", {})
                names = node.get("required", ()) if depth > _DEEP else fields
                return {name: value(fields.get(name), depth + 1) for name in names}
            case "array":
                return array(node, depth)
            case "integer" | "number":
                return _number(node, generator)
            case "boolean":
                return generator.random() < 0.5
            case "null":
                return None
        text = " ".join(generator.choices(WORDS, k=2 + node.get("minLength", 0) // 4))
        return _FORMATS.get(node.get("format", ""), text[: node.get("maxLength")])

    def array(node: Mapping[str, Any], depth: int) -> list[Any]:
        items = [value(item, depth + 1) for item in node.get("prefixItems", ())]
        wanted = 0 if depth > _DEEP or items else generator.randint(1, 3)
        count = min(max(wanted, node.get("minItems", 0)), node.get("maxItems", math.inf))
        for _ in range(count * 10):
            if len(items) < count:
                item = value(node.get("items"), depth + 1)
                items += [] if node.get("uniqueItems") and item in items else [item]
        return items

    return value(schema, 0)


def _number(node: Mapping[str, Any], generator: random.Random) -> float:
    low = node.get("minimum", node.get("exclusiveMinimum"))
    high = node.get("maximum", node.get("exclusiveMaximum"))
    if low is None:
        low = 0 if high is None else high - 100
    if high is None:
        high = low + 100
    step = node.get("multipleOf", 1)
    first = math.floor(low / step) + 1 if "exclusiveMinimum" in node else math.ceil(low / step)
    last = math.ceil(high / step) - 1 if "exclusiveMaximum" in node else math.floor(high / step)
    number: float = generator.randint(first, last) * step if first <= last else (low + high) / 2
    return number
