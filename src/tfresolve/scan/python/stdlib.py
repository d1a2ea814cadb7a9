"""Which versions of Python have a module or a name of the standard library."""

from functools import cache

import stdlibs
from packaging.specifiers import SpecifierSet

from tfresolve.scan import known

_VERSIONS = stdlibs.KNOWN_VERSIONS[stdlibs.KNOWN_VERSIONS.index("2.7") :]


def is_stdlib(top_level: str) -> bool:
    """Return whether any Python from 2.7 on has this module."""
    return top_level in _versions_by_module()


def is_always_stdlib(top_level: str) -> bool:
    return len(_versions_by_module().get(top_level, ())) == len(_VERSIONS)


@cache
def pythons_with(name: str) -> tuple[str, SpecifierSet] | None:
    """Return the longest start of a dotted name that some Pythons lack, and those that have it."""
    names = known.python_names("stdlib")
    while "." in name and name not in names:
        name = name.rpartition(".")[0]
    if name in names:
        return name, names[name]
    if is_always_stdlib(name) or not is_stdlib(name):
        return None
    versions = _versions_by_module()[name]
    bounds = [f">={versions[0]}"] if versions[0] != _VERSIONS[0] else []
    bounds += [f"<{later}" for later in _VERSIONS[_VERSIONS.index(versions[-1]) + 1 :][:1]]
    return (name, SpecifierSet(",".join(bounds))) if bounds else None


@cache
def _versions_by_module() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"__main__": list(_VERSIONS)}
    for version in _VERSIONS:
        for module in stdlibs.stdlib_module_names(version) - {"__main__"}:
            found.setdefault(module, []).append(version)
    return found
