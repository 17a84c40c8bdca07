"""A tool for a model is a function. Its signature is its schema, and its docstring its description."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from cortex_memory.protocol.errors import Invalid

_TYPES: dict[Any, tuple[dict[str, Any], str]] = {
    str: ({"type": "string"}, '"some text"'),
    int: ({"type": "integer"}, "5"),
    bool: ({"type": "boolean"}, "false"),
    list[str]: ({"type": "array", "items": {"type": "string"}}, '["a", "b"]'),
    tuple[str, ...]: ({"type": "array", "items": {"type": "string"}}, '["One thing.", "Another."]'),
}


@dataclass(frozen=True)
class Parameter:
    type: Any
    description: str
    required: bool


@dataclass(frozen=True)
class FunctionTool:
    """`function(context, ...)` returns the reply.

    Each further parameter is a str, int, bool, list[str] (names, which a model may send joined by commas) or
    tuple[str, ...] (sentences), and may be `Annotated` with a description. One that is not sent is None,
    unless it has another default.
    """

    function: Callable[..., str]
    writes: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def parameters(self) -> dict[str, Parameter]:
        _, *own = inspect.signature(self.function).parameters.values()
        return {p.name: _parameter(p.annotation, p.default is p.empty) for p in own}

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        """Flat, as every client and model server accepts it."""
        properties = {
            name: _TYPES[p.type][0] | ({"description": p.description} if p.description else {})
            for name, p in self.parameters.items()
        }
        required = [name for name, p in self.parameters.items() if p.required]
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})

    def arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        """What a model sent, as the declared types."""
        parameters = self.parameters
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() - parameters.keys():
            raise Invalid(f"{self.name} has no argument {name!r}. It takes: {', '.join(parameters)}.")
        for name, parameter in parameters.items():
            if parameter.required and name not in given:
                raise Invalid(f"{self.name} needs {name}, for example {name}: {_TYPES[parameter.type][1]}.")
        return {name: _coerce(name, parameters[name].type, value) for name, value in given.items()}


def _parameter(annotation: Any, required: bool) -> Parameter:
    kind, description = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, "")
    return Parameter(kind if kind in _TYPES else get_args(kind)[0], description, required)


def _coerce(name: str, kind: Any, value: Any) -> Any:
    """Models send lists and numbers as text, and text as numbers. Text itself is never reinterpreted."""
    if kind is str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if get_origin(kind) and isinstance(value, str):
        value = _items(value, split=get_origin(kind) is list)
    try:
        return TypeAdapter(kind, config={"coerce_numbers_to_str": True}).validate_python(value)
    except ValidationError:
        schema, example = _TYPES[kind]
        raise Invalid(f"{name} must be of type {schema['type']}, for example {name}: {example}.") from None


def _items(text: str, split: bool) -> list[Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list):
            return items
    return [part.strip() for part in (text.split(",") if split else [text]) if part.strip()]
