"""Find and read the files of `constraints/`."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import tomli  # It is compiled, and three times as fast as tomllib.

from tfresolve.records import from_table

T = TypeVar("T")

_IN_WHEEL = Path(__file__).parents[1] / "constraints"
FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "constraints"


def read(kind: type[T], name: str) -> T:
    """Return `constraints/NAME.toml` as a `kind`. A key that `kind` lacks is an error."""
    return cast(T, _read_once(cast(Any, kind), name))


@cache
def exists(name: str) -> bool:
    return (FOLDER / f"{name}.toml").is_file()


def read_entries(kind: type[T], name: str) -> Mapping[str, T]:
    """Like `read`, for a file that has one `kind` under each of its top-level keys."""
    return _entries_once(cast(Any, kind), name)


def read_rows(kind: type[T], name: str, key: Callable[[Any], str]) -> Mapping[str, tuple[T, ...]]:
    """Like `read`, for a file that has one list of tables. Return them by `key(table)`."""
    (rows,), grouped = _parse(name).values(), dict[str, list[Any]]()
    for row in rows:
        grouped.setdefault(key(row), []).append(row)
    return _Entries(cast(Any, tuple)[kind, ...], grouped, name)


class _Entries(Mapping[str, T]):
    """Converts each entry when it is first used, since a command seldom needs more than one."""

    def __init__(self, kind: type[T], table: Mapping[str, Any], name: str) -> None:
        self._table = table
        entries = cast(Any, Mapping)[str, kind]
        self._entry = cache(lambda key: from_table(entries, {key: table[key]}, name)[key])

    def __getitem__(self, key: str) -> T:
        return cast(T, self._entry(key))

    def __contains__(self, key: object) -> bool:
        return key in self._table

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


@cache
def _entries_once(kind: Any, name: str) -> Mapping[str, Any]:
    return _Entries(kind, _parse(name), name)


@cache
def _read_once(kind: Any, name: str) -> object:
    return from_table(kind, _parse(name), name)


def _parse(name: str) -> dict[str, Any]:
    return tomli.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
