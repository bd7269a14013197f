"""Read JSON schemas from a function's annotations and docstring, and check values by them."""

import functools
import inspect
import json
import types
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, NotRequired

from ice._values import Plain, capture, resolve_annotation
from ice.agents import admit_typed_dicts
from ice.errors import UsageError
from ice.tools._docstrings import read_docstring

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Schema = dict[str, Any]

_EMPTY = inspect.Parameter.empty


class Signature:
    """What a model is told about a function, and the way back from its JSON to Python values."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        from pydantic.fields import FieldInfo

        self._name = name
        self._signature = inspect.signature(function)
        self._function = function
        self._bound: set[str] = set()
        """The keywords that `functools.partial` has fixed. They are not the model's to give."""
        inner = function
        while isinstance(inner := inspect.unwrap(inner, stop=_is_partial), functools.partial):
            self._bound |= inner.keywords.keys()
            inner = inner.func
        docstring = read_docstring(inspect.getdoc(inner) or "")
        self.description = docstring.description

        parameters = self._signature.parameters
        self._fields = {
            k: p.default for k, p in parameters.items() if isinstance(p.default, FieldInfo)
        }
        self.has_field_defaults = bool(self._fields)
        fields = {
            key: self._field(parameter, self._note(parameter, docstring.notes))
            for key, parameter in parameters.items()
            if key not in self._bound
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
            if docstring.returns:
                self.returns["description"] = docstring.returns

    def name_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments of a Python call by name, defaults included."""
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._name}(): {error}") from None
        for key, field in self._fields.items():
            if key not in bound.arguments:
                if field.is_required():
                    raise TypeError(f"{self._name}(): missing a required argument: {key!r}")
                bound.arguments[key] = field.get_default(call_default_factory=True)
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
        named = self._signature.parameters
        for key in (key for key, each in named.items() if each.kind is each.VAR_KEYWORD):
            if taken := valid.get(key, {}).keys() & {*self._bound, *named} - {key}:
                raise ValueError(f"{key}: {min(taken)} cannot be given here")
        return valid

    def revive(self, result: Plain) -> Any:
        """Turn a stored result into the annotated type, where it fits."""
        try:
            return self._result.validate_json(json.dumps(result))
        except ValueError:
            return result

    def _note(self, parameter: inspect.Parameter, notes: Mapping[str, str]) -> str:
        """Describe a parameter. `**kwargs` also gets the notes on what may go in it."""
        lines = [notes.get(parameter.name, "")]
        if parameter.kind is parameter.VAR_KEYWORD:
            known = {*self._signature.parameters, *self._bound}
            lines += [f"{key}: {note}" for key, note in notes.items() if key not in known]
        return "\n".join(lines).strip()

    def _field(self, parameter: inspect.Parameter, note: str) -> Any:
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
        if parameter.name in self._fields:
            return Annotated[annotation, parameter.default]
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


def _is_partial(function: object) -> bool:
    return isinstance(function, functools.partial)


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
    schema = adapter.json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part.pop("title", None)
        fields = part.get("properties", {})
        for field in fields.values():
            field.pop("title", None)
        if fields and "description" in part:
            docstring = read_docstring(part["description"])
            part["description"] = docstring.description
            for name, note in docstring.notes.items():
                if name in fields and note:
                    fields[name].setdefault("description", note)
    return schema
