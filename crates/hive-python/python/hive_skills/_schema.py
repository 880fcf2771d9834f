"""The JSON Schema of a function's parameters, from its annotations."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

_PLAIN: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


def parameters_of(function: Callable[..., Any]) -> dict[str, Any]:
    properties, required = {}, []
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"a model cannot give `{parameter}` by name")
        properties[name] = _schema(parameter.annotation, name)
        if parameter.default is parameter.empty:
            required.append(name)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _schema(annotation: Any, name: str) -> dict[str, Any]:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        notes = [note for note in arguments[1:] if isinstance(note, str)]
        return _schema(arguments[0], name) | ({"description": " ".join(notes)} if notes else {})
    if origin is Any or origin is inspect.Parameter.empty:
        return {}
    if origin in _PLAIN:
        return {"type": _PLAIN[origin]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(argument, name) for argument in arguments]}
    if origin in (list, Sequence):
        return {"type": "array", "items": _schema(arguments[0], name) if arguments else {}}
    if origin in (dict, Mapping):
        values = _schema(arguments[1], name) if arguments else {}
        return {"type": "object", "additionalProperties": values}
    raise TypeError(f"`{name}` is a {annotation}, which JSON does not have")
