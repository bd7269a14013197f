"""Read JSON schemas from a function's annotations and docstring, and check values by them."""

import inspect
import json
import types
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, NotRequired

from ice._values import Plain, capture, resolve_annotation
from ice.agents import admit_typed_dicts
from ice.errors import UsageError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Schema = dict[str, Any]

_EMPTY = inspect.Parameter.empty


class Signature:
    """What a model is told about a function, and the way back from its JSON to Python values."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        from docstring_parser import parse

        self._name = name
        self._signature = inspect.signature(function)
        inner = inspect.unwrap(getattr(function, "func", function))
        self._function = function
        docstring = parse(inspect.getdoc(inner) or "")
        self.description = (docstring.description or "").strip()
        notes = {each.arg_name.lstrip("\\*"): each.description for each in docstring.params}

        fields = {
            key: self._field(parameter, notes.get(key))
            for key, parameter in self._signature.parameters.items()
        }
        self._arguments = _adapter(_typed_dict(name, fields, extra="forbid"))
        self.parameters = _schema(self._arguments) if fields else None

        self.result_type: Any = self._signature.return_annotation
        self.returns: Schema | None = None
        self._result = _adapter(Any)
        self.result_error: UsageError | None = None
        """Why the result has no schema. A tool needs none; a generative function does."""
        if self.result_type is not _EMPTY:
            try:
                self.result_type = self._checked(self.result_type, "The result")
            except UsageError as error:
                self.result_error = error
                return
            self._result = _adapter(self.result_type)
            self.returns = _schema(self._result)
            if docstring.returns and docstring.returns.description:
                self.returns["description"] = docstring.returns.description

    def name_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments of a Python call by name, defaults included."""
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._name}(): {error}") from None
        bound.apply_defaults()
        return bound.arguments

    def spread(self, arguments: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the Python call that passes these named arguments."""
        bound = self._signature.bind_partial()
        bound.arguments.update(arguments)
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def validate(self, arguments: Plain) -> dict[str, Any]:
        """Turn JSON arguments into the annotated types, or raise ValueError with each fault."""
        from pydantic import ValidationError

        try:
            valid: dict[str, Any] = self._arguments.validate_json(json.dumps(arguments))
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"
                for fault in error.errors()
            )
            raise ValueError("; ".join(faults)) from None
        return valid

    def revive(self, result: Plain) -> Any:
        """Turn a stored result into the annotated type, where it fits."""
        try:
            return self._result.validate_json(json.dumps(result))
        except ValueError:
            return result

    def _field(self, parameter: inspect.Parameter, note: str | None) -> Any:
        from pydantic import Field

        if parameter.name == "self" and parameter.annotation is _EMPTY:
            raise UsageError(
                f"The parameter 'self' of {self._name} has no JSON schema."
                f" Make the tool from an object's method: tool(instance.{self._name})."
            )
        annotation = Any if parameter.annotation is _EMPTY else parameter.annotation
        annotation = self._checked(annotation, f"The parameter {parameter.name!r}")
        texts = [each for each in getattr(annotation, "__metadata__", ()) if isinstance(each, str)]
        if parameter.kind is parameter.VAR_POSITIONAL:
            annotation = types.GenericAlias(list, annotation)
        elif parameter.kind is parameter.VAR_KEYWORD:
            annotation = types.GenericAlias(dict, (str, annotation))
        if description := " ".join(texts) or note:
            annotation = Annotated[annotation, Field(description=description)]
        if parameter.default is not _EMPTY:
            default = Field(json_schema_extra={"default": to_plain(parameter.default)})
            return NotRequired[Annotated[annotation, default]]
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        return NotRequired[annotation] if variadic else annotation

    def _checked(self, annotation: Any, what: str) -> Any:
        """Resolve an annotation, and refuse one that JSON cannot express."""
        from pydantic import PydanticUserError

        try:
            resolved = resolve_annotation(annotation, self._function)
            admit_typed_dicts(resolved)
            _adapter(resolved).json_schema()
        except NameError as error:
            raise UsageError(
                f"{what} of {self._name} has no JSON schema: {error}. Define or import that type"
                " at the top of the module."
            ) from None
        except (PydanticUserError, TypeError, SyntaxError):
            raise UsageError(
                f"{what} of {self._name} has no JSON schema: it is"
                f" {inspect.formatannotation(annotation)}. Use text, numbers, literals, lists,"
                " dicts, dataclasses or pydantic models."
            ) from None
        return resolved


def to_plain(value: object) -> Plain:
    """Return a value as the JSON data that a model is shown."""
    from pydantic_core import to_json

    return json.loads(to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=capture))


def to_text(value: Plain) -> str:
    return json.dumps(value, ensure_ascii=False)


def describe_fields(schema: Schema | None) -> dict[str, str]:
    """Return the description of each field that has one."""
    fields = (schema or {}).get("properties", {})
    return {
        name: field["description"]
        for name, field in fields.items()
        if isinstance(field, dict) and field.get("description")
    }


def _adapter(annotation: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(annotation)


def _typed_dict(name: str, fields: dict[str, Any], **config: Any) -> Any:
    from typing_extensions import TypedDict

    made = TypedDict(name, fields)  # type: ignore[misc]
    made.__pydantic_config__ = config  # type: ignore[attr-defined]
    return made


def _schema(adapter: "TypeAdapter[Any]") -> Schema:
    """Return a schema in which a class's `Attributes:` describe its fields."""
    from docstring_parser import parse

    schema = adapter.json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part.pop("title", None)
        fields = part.get("properties", {})
        for field in fields.values():
            field.pop("title", None)
        if fields and "description" in part:
            docstring = parse(part["description"])
            part["description"] = (docstring.description or "").strip()
            for each in docstring.params:
                if each.arg_name in fields and each.description:
                    fields[each.arg_name].setdefault("description", each.description)
    return schema
