"""The install and build tools, and repairs to sdists' dependencies."""

from dataclasses import dataclass
from functools import cache

from packaging.requirements import Requirement
from packaging.version import Version

from tfresolve.knowledge.tables import rows, table


@dataclass(frozen=True)
class Repair:
    release: Requirement
    requires: tuple[str, ...]
    source: str


@cache
def install_tools() -> dict[str, Requirement]:
    requirements = map(Requirement, table("tools")["install"]["requirements"])
    return {requirement.name: requirement for requirement in requirements}


def jupyter_tools() -> list[Requirement]:
    return [Requirement(text) for text in table("tools")["jupyter"]["requirements"]]


def legacy_build_tools() -> list[str]:
    return list(table("tools")["legacy-build"]["requirements"])


def repaired_requires(name: str, version: Version) -> tuple[str, ...] | None:
    for repair in rows(Repair, "repairs", "sdist"):
        if repair.release.name == name and version in repair.release.specifier:
            return repair.requires
    return None
