"""Frozen dataclasses to and from TOML's plain tables, with every type checked on the way in."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, TypeVar

T = TypeVar("T")


class ShapeError(ValueError):
    """A table doesn't have the shape of its dataclass."""


def to_table(value: Any) -> Any:
    """`value` as dicts and lists, less the fields that hold their default."""
    if isinstance(value, tuple):
        return [to_table(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    return {
        field.name.replace("_", "-"): to_table(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if getattr(value, field.name) != field.default
    }


def from_table(kind: type[T], table: object, where: str = "") -> T:
    """Build `kind`. A field's type may be any class that parses a string, such as `Version`."""
    if not isinstance(table, Mapping):
        raise ShapeError(f"{where} should be a table")
    values = {}
    fields = _fields(typing.cast(Any, kind))
    for key, (field, annotation) in fields.items():
        path = f"{where}.{key}".lstrip(".")
        if key in table:
            values[field.name] = _convert(annotation, table[key], path)
        elif field.default is dataclasses.MISSING:
            raise ShapeError(f"{path} is missing")
    if unknown := sorted(table.keys() - fields.keys()):
        raise ShapeError(f"{where}.{unknown[0]} is not a known key".lstrip("."))
    return kind(**values)


@cache
def _fields(kind: Any) -> dict[str, tuple[dataclasses.Field[Any], Any]]:
    hints = typing.get_type_hints(kind)
    return {f.name.replace("_", "-"): (f, hints[f.name]) for f in dataclasses.fields(kind)}


def _convert(annotation: Any, value: object, where: str) -> Any:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is types.UnionType:  # Always `X | None`, and TOML has no None.
        return _convert(arguments[0], value, where)
    if origin is Literal:
        if value not in arguments:
            raise ShapeError(f"{where} should be one of {', '.join(arguments)}")
        return value
    if origin is tuple:
        if not isinstance(value, list):
            raise ShapeError(f"{where} should be a list")
        return tuple(_convert(arguments[0], v, f"{where}[{i}]") for i, v in enumerate(value))
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return from_table(annotation, value, where)
    plain = annotation if annotation in (bool, int) else str
    if type(value) is not plain:
        raise ShapeError(f"{where} should be of type {plain.__name__}")
    return annotation(value)
