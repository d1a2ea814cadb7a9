"""Choose the release of the framework, its Keras and the Pythons with which the most code runs."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.dating import weights
from tfresolve.knowledge.eras import eras_of
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.versions import ANY, minor_of, overlap, starting_with
from tfresolve.revive.era import penalties
from tfresolve.revive.era.keras import KerasChooser
from tfresolve.revive.era.names import NamesInUse
from tfresolve.revive.era.penalties import Kind, Options, Penalty, cheapest, total
from tfresolve.revive.era.python import PYTHON_3, PythonChooser, claim_on_python, describe_date
from tfresolve.revive.recipe import Claim, Claims, Day, Rank
from tfresolve.revive.releases import Pythons, Releases
from tfresolve.scan.facts import SourceFile


@dataclass(frozen=True)
class Era:
    """The versions that are chosen together, since each limits the others."""

    claims: tuple[Claim, ...]
    """On Python, and on the framework and its Keras if there are any."""
    wider: tuple[Claim, ...]
    """The same, for all the versions that the code would run with."""
    pythons: Sequence[Version]
    framework: Framework | None = None
    release: Version | None = None
    began: date | None = None
    """When the first release of its series came out."""
    fits_gpu: bool = True
    broken: float = 0
    """The share of the code that lacks a name in it."""
    variant: str = ""
    """The part of the framework's own index that has the release, if no other index does."""

    @property
    def title(self) -> str:
        assert self.framework and self.release
        return f"{self.framework.title} {minor_of(self.release)}"


@dataclass(frozen=True)
class PlainChooser:
    """Chooses the era of code that has no framework, which is only its Pythons."""

    python: PythonChooser

    def choose(self, claims: Claims, packages: Collection[str], written: Day | None) -> Era:
        options = self.python.options(claims, written)
        best = [p for p in options if total(options[p]) == total(options[cheapest(options)])]
        claim = claim_on_python(best, list(options), options)
        return Era((claim,), (claim,) if self.python.needs_python_2 else (), best)


@dataclass(frozen=True)
class FrameworkChooser:
    """The code's view of each release. The claims that it is weighed against may change."""

    framework: Framework
    files: Sequence[SourceFile]
    releases: Releases
    pythons: Pythons
    on_gpu: Collection[Version] | None = None
    """The releases that can use the target's GPU, if one is wanted."""
    variants: Mapping[Version, str] = field(default_factory=dict)
    allowed_keras: SpecifierSet = ANY

    def choose(self, claims: Claims, packages: Collection[str], written: Day | None) -> Era:
        """Return the cheapest choice, given what else will be installed and when it was written."""
        has_keras = self._keras.name in packages or claims.on(self._keras.name)
        of_keras = self._keras.options(claims, written) if has_keras else {}
        keras = {r: of_keras and self._keras.beside(r, of_keras) for r in self.pythons}
        python = self._python.options(claims, written)
        options = {
            release: [
                *self._penalties(release, claims, packages, written),
                *_of_the_best(keras[release], Kind.KERAS),
                *_of_the_best({p: python[p] for p in pythons}, Kind.PAIRING),
            ]
            for release, pythons in self.pythons.items()
        }
        release = cheapest(options)
        pythons = self._best_pythons(release, options, python)
        on_python = claim_on_python(pythons, self.pythons[release], python)
        reason = penalties.deciding_reason(options, minor_of) or _describe(written)
        chosen = [Claim(self.framework.name, self._range(release, claims), Rank.ERA, reason)]
        chosen.append(on_python)
        broken = self._names.broken[self._measured(release)]
        if keras[release]:
            chosen.append(self._keras.claim(keras[release]))
            broken += self._keras.names.broken[cheapest(keras[release])]
        wider = [self._as_suitable_as(release)]
        if self._python.needs_python_2 and pythons[-1] not in PYTHON_3:
            wider.append(on_python)
        fits_gpu = self.on_gpu is None or release in self.on_gpu
        facts = (self.framework, release, self._began(release), fits_gpu, broken)
        return Era(tuple(chosen), tuple(wider), pythons, *facts, self.variants.get(release, ""))

    @cached_property
    def _names(self) -> NamesInUse:
        return NamesInUse(self.files, self.framework.name)

    @cached_property
    def _keras(self) -> KerasChooser:
        return KerasChooser(self.framework, self.files, self.allowed_keras)

    @cached_property
    def _python(self) -> PythonChooser:
        return PythonChooser(self.files, sorted(set().union(*self.pythons.values())))

    def _measured(self, release: Version) -> Version:
        """Return the nearest measured release of this series, or else of the one before it."""
        measured = list(self._names.broken)
        earlier = [v for v in measured if v.release[:2] <= release.release[:2]] or measured[:1]
        return next((version for version in earlier if version >= release), earlier[-1])

    @cached_property
    def _first_days(self) -> dict[Version, date]:
        """When each series began. One that was measured several times begins anew with each."""
        measured = self._names.table.releases
        counts = Counter(minor_of(release.version) for release in measured)
        days = {
            r.version: r.date if counts[minor_of(r.version)] > 1 else r.first_date for r in measured
        }
        for series in set(map(minor_of, self.pythons)) - counts.keys():
            if first := self.releases.first_day(self.framework.name, starting_with(series)):
                days[Version(series)] = first
        return days

    def _began(self, release: Version) -> date:
        measured, days = self._measured(release), self._first_days
        is_measured = minor_of(measured) == minor_of(release)
        return (
            days[measured] if is_measured else days.get(Version(minor_of(release)), days[measured])
        )

    def _penalties(
        self, release: Version, claims: Claims, packages: Collection[str], written: Day | None
    ) -> Iterator[Penalty]:
        costs, companions = weights().costs, self.framework.companions
        yield self._names.penalty(self._measured(release))
        yield from penalties.for_a_release(release, claims.on(self.framework.name))
        for name in sorted(companions.keys() & set(packages) - {self._keras.name}):
            paired = companions[name].paired_with(release)
            if paired is None:
                yield Penalty(Kind.PAIRING, costs.unpaired_companion, [f"{name} goes with it"])
            elif against := [x for x in claims.on(name) if not overlap(paired, x.specifier)]:
                claim = max(against, key=lambda claim: claim.rank)
                cost = costs.companion_share * penalties.cost_of_contradicting(claim)
                yield Penalty(Kind.PAIRING, cost, [f"it goes with {name}, and {claim.reason}"])
        if self.on_gpu is not None and release not in self.on_gpu:
            yield Penalty(Kind.GPU, costs.without_the_gpu, ["it can use the GPU"])
        cost = self._cost_of_date(release, written, self._keras.name in packages)
        yield Penalty(Kind.DATE, cost, [_describe(written)])

    def _cost_of_date(self, release: Version, written: Day | None, has_keras: bool) -> float:
        """Prefer the series that was current then. With no date, prefer one that tolerates much."""
        costs, days = weights().costs, self._first_days

        def distance_to(other: Version) -> float:
            return costs.per_year * penalties.years_between(*map(self._began, (release, other)))

        if not written:
            eras = eras_of(self.framework.name)
            tolerant = enumerate(eras.tolerant_with_keras if has_keras else eras.tolerant)
            return min(distance_to(v) + costs.per_tolerant_place * n for n, v in tolerant)
        settled = written.date - timedelta(weights().days.series_settles)
        current = max((v for v, first in days.items() if first <= settled), default=min(days))
        if penalties.is_same_major(release, current):
            return distance_to(current)
        return distance_to(current) + costs.other_major_than_then

    def _best_pythons(self, chosen: Version, options: Options, python: Options) -> list[Version]:
        """Return the Pythons with which a release of the chosen series costs the least."""
        least = min(total(python[p]) for p in self.pythons[chosen])
        equals = (
            release
            for release in starting_with(minor_of(chosen)).filter(options)
            if total(options[release]) == total(options[chosen])
        )
        found = {p for release in (chosen, *equals) for p in self.pythons[release]}
        return sorted(p for p in found if total(python[p]) == least)

    def _range(self, release: Version, claims: Claims) -> SpecifierSet:
        """Return the release's whole series, unless its patches differ in what matters here."""
        series = starting_with(minor_of(release))
        # A pin on another patch lost, and must not narrow the series later.
        has_lost_pin = any(
            overlap(claim.specifier, series) and release not in claim.specifier
            for claim in claims.on(self.framework.name)
        )
        is_measured_twice = len(list(series.filter(self._names.broken))) > 1
        return SpecifierSet(f"=={release}") if has_lost_pin or is_measured_twice else series

    def _as_suitable_as(self, release: Version) -> Claim:
        """Return the claim on all the releases that break no more of the code than this one."""
        names, own = self._names, self._measured(release)
        suiting = [version for version, share in names.broken.items() if share <= names.broken[own]]
        rivals = (names.penalty(v) for v in reversed(names.broken) if v not in suiting)
        reason = next((penalties.reason_against([p], [names.penalty(own)]) for p in rivals), "")
        specifier = names.table.specifier(suiting) if reason else ANY
        return Claim(self.framework.name, specifier, Rank.ERA, reason)


def _of_the_best(options: Options, kind: Kind) -> list[Penalty]:
    """Return what speaks against the best Keras or Python that a release allows."""
    best = options[cheapest(options)] if options else ()
    return [p if p.kind is Kind.DATE else p._replace(kind=kind) for p in best]


def _describe(written: Day | None) -> str:
    return describe_date(written) if written else "most code runs with this series"
