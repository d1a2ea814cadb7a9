"""What in other people's files doesn't carry over. Every name here is in PyPI's normal form."""

import sys
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Any

from packaging.markers import Marker

from tfresolve.knowledge.tables import table
from tfresolve.model.target import Platform, Target


def _rules(section: str) -> Any:
    return table("cleanup")[section]


def _among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def suits(name: str, platform: Platform) -> bool:
    homes = [system for system, names in _rules("only-on").items() if _among(name, names)]
    barred = _among(name, _rules("not-on").get(platform.system, ()))
    return not barred and (not homes or platform.system in homes)


def reason_to_leave_out(name: str) -> str:
    standard = _rules("standard-library")
    modules = {*(module.lower() for module in sys.stdlib_module_names), *standard["python-2"]}
    if name in modules and name not in standard["but"] and not backport_marker(name):
        return "they are in Python's standard library"
    return next((why for why, names in _rules("left-out").items() if _among(name, names)), "")


def is_plumbing(name: str) -> bool:
    return _among(name, _rules("plumbing")["names"]) and name not in _rules("plumbing")["but"]


def backport_marker(name: str) -> str:
    return str({**_rules("backports")["telling"], **_rules("backports")["other"]}.get(name, ""))


def is_obsolete(name: str, target: Target) -> bool:
    """Whether it is a back-port of what that Python has."""
    return bool(marker := backport_marker(name)) and not target.holds(Marker(marker))


def tells_the_python(name: str) -> bool:
    return name in _rules("backports")["telling"]


def real_name(name: str) -> str | None:
    """Empty for a package that the real release of TensorFlow brings by itself."""
    renamed: dict[str, str] = _rules("renamed")
    return renamed.get(name)


def means_jupyter(name: str) -> bool:
    return name in _rules("conda")["jupyter"]


def anaconda_core() -> list[str]:
    return list(_rules("conda")["anaconda"])


def is_nightly(name: str) -> bool:
    return _among(name, _rules("nightly")["names"])


def family_of(name: str) -> tuple[str, ...]:
    """The distributions that write the same module as this one, itself included."""
    return next(
        (tuple(family) for family in _rules("families").values() if name in family), (name,)
    )


def fullest(members: Collection[str]) -> str:
    """The least member of their family that has all that they have."""
    family: dict[str, list[str]] = next(
        f for f in _rules("families").values() if set(members) <= set(f)
    )
    wanted = {feature for member in members for feature in family[member]}
    return next(name for name, features in family.items() if wanted <= set(features))
