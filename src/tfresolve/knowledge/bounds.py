"""Limits that package metadata leaves out, and the versions proven with each series."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.tables import rows, table
from tfresolve.model.versions import minor_of


@dataclass(frozen=True)
class Bound:
    """While `when` is in the environment, `need` limits its package."""

    when: Requirement
    need: Requirement
    breaks: Literal["import", "feature"]
    symptom: str
    source: str
    adds: bool = False
    """Whether `need` is a dependency that `when` forgot, and not only a limit."""
    check: str = ""


@cache
def all_bounds() -> tuple[Bound, ...]:
    return rows(Bound, "bounds", "bound")


@cache
def _bounds_by_trigger() -> dict[str, list[Bound]]:
    grouped: dict[str, list[Bound]] = {}
    for bound in all_bounds():
        grouped.setdefault(bound.when.name, []).append(bound)
    return grouped


def bounds_of(name: str, version: Version) -> list[Bound]:
    """The bounds that this release brings with it."""
    known = _bounds_by_trigger().get(name, ())
    return [b for b in known if b.when.specifier.contains(version.base_version, prereleases=True)]


@dataclass(frozen=True)
class Companion:
    """The releases of a package that go with one TensorFlow series."""

    name: str
    paired: SpecifierSet | None
    """None where it has no release for that series."""
    newer_breaks: bool

    @property
    def ceiling(self) -> SpecifierSet:
        """Beyond which it fails at import; empty if that isn't known."""
        clauses = self.paired if self.paired and self.newer_breaks else ()
        return SpecifierSet(clause for clause in clauses if clause.operator == "<")


@cache
def companions_of(tensorflow: Version) -> list[Companion]:
    release = tensorflow.base_version
    companions = []
    for name, entry in table("companions").items():
        pairs = dict(entry.get("pairs", {}))
        if "same-series" in entry:
            pairs[entry["same-series"]] = f"=={minor_of(tensorflow)}.*"
        ranges = (SpecifierSet(own) for tf, own in pairs.items() if release in SpecifierSet(tf))
        companions.append(Companion(name, next(ranges, None), entry.get("newer-breaks", False)))
    return companions


@cache
def proven_versions(tensorflow: Version) -> Mapping[str, frozenset[Version]]:
    """For each of the series' dependencies, the versions with which it was seen to work."""
    series = table("proven").get(minor_of(tensorflow), {})
    return {name: frozenset(map(Version, versions.split())) for name, versions in series.items()}
