"""Finding and reading the files of `constraints/`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from tfresolve.records import from_table

T = TypeVar("T")

_IN_WHEEL = Path(__file__).parents[1] / "constraints"
FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "constraints"


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def rows(kind: type[T], name: str, key: str) -> tuple[T, ...]:
    return tuple(from_table(kind, row, f"{name}.{key}") for row in table(name).get(key, ()))
