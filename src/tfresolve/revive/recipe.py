"""Claims on versions, the packages to install, and the recipe that collects the repairs."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, NamedTuple, Self

from packaging.specifiers import SpecifierSet

from tfresolve.model.versions import ANY, is_exact, overlap
from tfresolve.resolve.previous import NO_PREVIOUS_LOCKS, PreviousLocks

ONLY_IN_CONDA = "conda::"
"""It stands before the name of a conda package that is not PyPI's of the same name."""


class Rank(IntEnum):
    """Who says so. Of two claims that contradict each other, the lower rank gives way."""

    DATE = 0
    DOCUMENT = 1
    FILE = 2
    CODE = 3
    REPAIR = 4
    ERA = 5
    USER = 6


@dataclass(frozen=True)
class Claim:
    """The versions of a package that a file, the code, a failure or the user asks for."""

    name: str
    """The canonical name of a package, or "python"."""
    specifier: SpecifierSet
    rank: Rank
    reason: str
    document: str = ""
    """The README or script that it stands in, if any. All saved models count as one."""
    is_from_run: bool = False
    """Only the command of `--run` showed it, so a run without that can't find it again."""


@dataclass(frozen=True)
class Package:
    name: str
    """Its canonical name, which all builds of a package share."""
    text: str
    """The requirement without its versions: `opencv-python-headless`, `gym[atari]`."""
    rank: Rank
    """Below CODE, the code was not seen to need it."""
    reason: str
    manager: Literal["pip", "conda"] = "pip"
    is_complete: bool = False
    """The text has a URL, a marker or versions of its own, so no claim is added to it."""
    further_lines: tuple[str, ...] = ()
    """Other requirements on it in the same file, with other markers or extras."""
    origin: str = ""
    """The file and line that list it, if any."""
    is_from_run: bool = False


class Day(NamedTuple):
    date: datetime.date
    reason: str
    is_the_codes: bool = False
    """Whether the code was written then. If not, something else has called for this day."""


class Claims(tuple[Claim, ...]):
    """Claims on any packages. Of two with the same rank, the earlier one counts more."""

    def on(self, name: str) -> list[Claim]:
        return [claim for claim in self if claim.name == name]

    def holding(self, name: str) -> list[Claim]:
        """Return the claims that hold: from the strongest down, each that fits those above it."""
        kept: list[Claim] = []
        for claim in sorted(self.on(name), key=lambda claim: -claim.rank):
            if overlap(claim.specifier, *(other.specifier for other in kept)):
                kept.append(claim)
        return kept

    def range_of(self, name: str) -> SpecifierSet:
        """Return the range that the claims leave, without the clauses that add nothing to it."""
        specifiers = [claim.specifier for claim in self.holding(name)]
        if exact := next(filter(is_exact, specifiers), None):
            return exact
        clauses = sorted({clause for specifier in specifiers for clause in specifier}, key=str)
        whole = SpecifierSet(clauses, prereleases=True).to_range()
        for clause in reversed(clauses.copy()):
            others = [other for other in clauses if other is not clause]
            if SpecifierSet(others, prereleases=True).to_range() == whole:
                clauses = others
        return SpecifierSet(clauses) if clauses else ANY


@dataclass(frozen=True)
class Recipe:
    """How a request departs from what the evidence alone gives. A mapping's values are reasons."""

    claims: tuple[Claim, ...] = ()
    packages: Mapping[str, Package] = field(default_factory=dict)
    dropped_claims: Mapping[Claim, str] = field(default_factory=dict)
    dropped_packages: Mapping[str, str] = field(default_factory=dict)
    constrained: frozenset[str] = frozenset()
    """Other packages bring these in, so the claims on them are written as constraints."""
    cpu_only: Mapping[str, str] = field(default_factory=dict)
    """The frameworks that stay off the GPU."""
    wheel_pages: tuple[str, ...] = ()
    """Pages with wheels for the locked framework, of packages that would have to be compiled."""
    not_before: Day | None = None
    guessed_day: Day | None = None
    """A later date that is tried with no cause in view."""
    written: Day | None = None
    """A day that takes the place of the code's own, since the command fails with that one's."""
    undated_because: str = ""
    """Why the date is given up, and with it the choice of one series of the framework."""
    previous: PreviousLocks = field(default=NO_PREVIOUS_LOCKS, compare=False)
    """The locks whose versions stay where they fit."""

    def adding(self, *additions: Claim | Package) -> Self:
        """Return it with these too. Of two repairs, the later one knows more and comes first."""
        claims = (x for x in reversed(additions) if isinstance(x, Claim) and x not in self.claims)
        packages = {x.name: x for x in additions if isinstance(x, Package)}
        return replace(self, claims=(*claims, *self.claims), packages={**self.packages, **packages})

    def dropping(self, claim: Claim, reason: str) -> Self:
        return replace(self, dropped_claims={claim: reason, **self.dropped_claims})

    def leaving_out(self, name: str, reason: str) -> Self:
        return replace(self, dropped_packages={name: reason, **self.dropped_packages})

    def off_the_gpu(self, framework: str, reason: str) -> Self:
        return replace(self, cpu_only={framework: reason, **self.cpu_only})

    def additions_only(self) -> "Recipe":
        """Return it with all restored that had to give way."""
        return Recipe(self.claims, self.packages, written=self.written, previous=self.previous)

    def remaining(self, claims: Iterable[Claim]) -> Claims:
        return Claims(claim for claim in claims if claim not in self.dropped_claims)
