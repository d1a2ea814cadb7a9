"""Maps conda packages to the PyPI distributions that they install."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from tfresolve.knowledge import tables


class _NameTable(NamedTuple):
    sources: Mapping[str, str]
    upstreams: Mapping[str, tuple[str, ...]]
    plug_ins: tuple[str, ...]
    same: tuple[str, ...]
    different: Mapping[str, str]
    metapackages: Mapping[str, str]


@cache
def _conda_to_pypi() -> dict[str, str]:
    table = tables.read(_NameTable, "names")
    return {name: name for name in table.same} | dict(table.different)


def pypi_name(conda_name: str) -> str | None:
    """Return the distribution that a conda package installs, if the table knows it."""
    return _conda_to_pypi().get(conda_name)


def requested_pypi_name(conda_name: str) -> str | None:
    """Return the distribution that a conda name asks for, also for a metapackage."""
    metapackages = tables.read(_NameTable, "names").metapackages
    return pypi_name(metapackages.get(conda_name, conda_name))


def conda_names(distribution: str) -> list[str]:
    """Return the conda packages that install a distribution."""
    return [conda for conda, pypi in _conda_to_pypi().items() if pypi == distribution]


def released_from(url: str) -> str | None:
    """Return the distribution, if this is the address of its own repository on GitHub."""
    found = re.search(r"\bgithub\.com[/:]([\w-]+/[\w-]+)(\.git)?([/@#]|$)", url.lower())
    if not found:
        return None
    upstreams = tables.read(_NameTable, "names").upstreams
    return next((name for name, own in upstreams.items() if found[1] in map(str.lower, own)), None)


def is_plug_in(module: str) -> bool:
    """Return whether only a framework may import this module."""
    return module in tables.read(_NameTable, "names").plug_ins
