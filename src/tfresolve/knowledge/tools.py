"""The tools that install and build packages, and corrections to sdists' dependencies."""

from functools import cache
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from tfresolve.knowledge import tables


class _ToolSet(NamedTuple):
    requirements: tuple[Requirement, ...]
    source: str


class _Tools(NamedTuple):
    install: _ToolSet
    legacy_build: _ToolSet
    jupyter: _ToolSet


class _Correction(NamedTuple):
    release: Requirement
    requires: tuple[str, ...]
    source: str


class _Corrections(NamedTuple):
    sdist: tuple[_Correction, ...]


@cache
def install_tools() -> dict[str, Requirement]:
    """Return the packages that every environment gets, by name."""
    return {tool.name: tool for tool in tables.read(_Tools, "tools").install.requirements}


def jupyter_tools() -> tuple[Requirement, ...]:
    return tables.read(_Tools, "tools").jupyter.requirements


def legacy_build_tools() -> tuple[Requirement, ...]:
    """Return the tools that build an sdist which has no `[build-system]` table."""
    return tables.read(_Tools, "tools").legacy_build.requirements


def corrected_requires(name: str, version: Version) -> tuple[str, ...] | None:
    """Return the real dependencies of an sdist whose own files mislead."""
    for row in tables.read(_Corrections, "repairs").sdist:
        if row.release.name == name and version in row.release.specifier:
            return row.requires
    return None
