"""The environment variables that decide what an import loads."""

from functools import cache
from typing import NamedTuple

from tfresolve.knowledge import tables


class _Variable(NamedTuple):
    name: str
    read_by: tuple[str, ...]
    source: str


class _Variables(NamedTuple):
    variable: tuple[_Variable, ...]


@cache
def import_variables() -> dict[str, tuple[str, ...]]:
    """Return each variable's name, with the modules that read it as they load."""
    return {row.name: row.read_by for row in tables.read(_Variables, "variables").variable}
