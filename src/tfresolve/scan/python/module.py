"""What one file says, before it is known which of its imports are the repository's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tfresolve.scan.facts import Call, Location, PythonClue


class DottedName(NamedTuple):
    """A dotted name that starts at an import, or at a name that the file never binds."""

    parts: tuple[str, ...]
    module: tuple[str, ...] = ()
    """What the statement imports. It is empty for an unbound name, and for `from . import x`."""
    level: int = 0
    """The number of leading dots."""
    optional: bool = False

    @property
    def is_unbound(self) -> bool:
        return not self.module and not self.level

    def extended(self, attributes: tuple[str, ...], optional: bool = False) -> "DottedName":
        return DottedName(
            self.parts + attributes, self.module, self.level, self.optional or optional
        )


class Reference(NamedTuple):
    """A place where the code imports or uses a target."""

    target: DottedName
    location: Location
    at_import_time: bool
    in_main_guard: bool
    is_conditional: bool
    call: Call | None
    is_import: bool = False


class VariableSetting(NamedTuple):
    """A place where the code sets an environment variable to literal text."""

    name: str
    value: str
    location: Location


@dataclass(frozen=True)
class Module:
    path: str
    references: tuple[Reference, ...]
    names: Mapping[str, tuple[DottedName, ...]]
    """Every global name, with the imports that it may stand for."""
    stars: tuple[DottedName, ...]
    exports: frozenset[str] | None
    """`__all__`, where it is a plain list."""
    fallbacks: tuple[tuple[tuple[Reference, ...], ...], ...]
    """For each `try` that falls back on other imports, the imports of each branch."""
    assigned: tuple[DottedName, ...]
    """The attributes that it sets on what it imports."""
    methods: Mapping[str, Reference | None]
    """The methods that it calls on other objects, each with its first unguarded call."""
    sys_path: tuple[str, ...]
    """The folders that it adds to `sys.path`."""
    variables: tuple[VariableSetting, ...]
    programs: Mapping[str, Location]
    """The well-known programs that one of its strings starts with."""
    clues: tuple[PythonClue, ...]
    has_main_guard: bool
    has_hidden_names: bool
    """It may define names that a parser can't see, as through `globals()`."""
    syntax_error: Location | None

    def offers(self, name: str) -> bool:
        """Return whether `import *` takes this global name from it."""
        return name in self.names and (self.exports is None or name in self.exports)
