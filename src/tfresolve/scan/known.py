"""The rows of `constraints/scan.toml` and `constraints/python.toml`."""

from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet

from tfresolve.knowledge.tables import rows, table


@dataclass(frozen=True)
class Library:
    """A well-known library: what documents call it, and the module that it is imported as."""

    package: str
    module: str = ""
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    """A Docker image. Each named group of the pattern `tag` is the version of that package."""

    names: tuple[str, ...]
    tag: str


@dataclass(frozen=True)
class PythonNames:
    """Names that the same versions of Python have."""

    python: SpecifierSet
    names: tuple[str, ...]


@dataclass(frozen=True)
class Backport:
    package: str
    modules: tuple[str, ...]


@cache
def libraries() -> tuple[Library, ...]:
    return rows(Library, "scan", "library")


@cache
def library_modules() -> frozenset[str]:
    return frozenset(library.module for library in libraries() if library.module)


@cache
def not_packages() -> frozenset[str]:
    return frozenset(table("scan")["not-packages"])


@cache
def images() -> tuple[Image, ...]:
    return rows(Image, "scan", "image")


@cache
def python_names(kind: str) -> dict[str, SpecifierSet]:
    """Return the Pythons that have each "builtin", "call", "method" or "stdlib" name."""
    return {name: row.python for row in rows(PythonNames, "python", kind) for name in row.names}


@cache
def backports() -> dict[str, str]:
    return {
        name: row.package for row in rows(Backport, "python", "backport") for name in row.modules
    }
