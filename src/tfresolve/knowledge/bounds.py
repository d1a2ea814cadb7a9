"""Version limits that package metadata leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import frameworks, tables
from tfresolve.knowledge.frameworks import Companion

NO_VERSION = SpecifierSet("<0.dev0")


@dataclass(frozen=True, eq=False)
class Bound:
    """While a release that matches `when` is in the environment, `need` limits its package."""

    when: Requirement
    need: Requirement
    breaks: Literal["import", "feature", "pairing"]
    """What fails beyond it. A pairing is a companion's range for one series of a framework."""
    symptom: str
    """Words from the failure. Empty for a bound that comes from a table of companions."""
    source: str
    adds: bool = False
    """Whether `need` is a dependency that `when` forgot, and not only a limit."""
    check: str = ""

    @property
    def is_on_companion(self) -> bool:
        return not self.symptom


def all_bounds() -> tuple[Bound, ...]:
    return tables.read_rows(Bound, "bounds")


@cache
def bounds_of(name: str, version: Version) -> list[Bound]:
    """Return the bounds that a release brings. A framework's include those on its companions."""
    own = (bound for bound in all_bounds() if bound.when.name == name)
    found = [b for b in own if b.when.specifier.contains(version.base_version, prereleases=True)]
    if framework := frameworks.all_frameworks().get(name):
        when = Requirement(f"{name}=={version.base_version}")
        for package, companion in framework.companions.items():
            found += _on_companion(when, version, package, companion)
    return found


def breaking_bounds_of(name: str, version: Version) -> list[Bound]:
    """Return those of `bounds_of` beyond which something is known to fail: all but the pairings."""
    return [bound for bound in bounds_of(name, version) if bound.breaks != "pairing"]


def _on_companion(
    when: Requirement, release: Version, package: str, companion: Companion
) -> Iterator[Bound]:
    """Yield the upper end of its range, if later releases fail at import, and then the range."""
    paired = companion.paired_with(release)
    upper = ",".join(str(clause) for clause in paired or () if clause.operator == "<")
    if upper and companion.newer_breaks:
        yield Bound(when, Requirement(package + upper), "import", "", companion.source)
    need = Requirement(f"{package}{NO_VERSION if paired is None else paired}")
    yield Bound(when, need, "pairing", "", companion.source, companion.required)
