"""The pip solve beside an earlier lock: what is freed goes as far as it can, and the rest stays.

Ranking the kept versions first does most of that. But a solver stops at its first solution, in
which a package may have moved for a release that was later turned down.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from tfresolve.resolve import pip_solver
from tfresolve.resolve.finder import Candidate
from tfresolve.resolve.needs import Need
from tfresolve.resolve.pip_solver import Chosen, Clash, Offers, Patience
from tfresolve.resolve.preferences import Preferences

Pins = dict[str, Chosen]

_PATIENCE = 200


def solve(
    roots: Sequence[Need], offers: Offers, preferences: Preferences, patience: Patience
) -> Pins:
    pins = pip_solver.solve(roots, offers, patience, first=preferences.kept)
    settler = _Settler(roots, offers, preferences)
    for name in sorted(preferences.freed):
        while further := settler.advanced(pins, name):
            pins = further
    while calmer := settler.restored(pins):
        pins = calmer
    return pins


@dataclass(frozen=True)
class _Settler:
    roots: Sequence[Need]
    offers: Offers
    preferences: Preferences

    def advanced(self, pins: Pins, name: str) -> Pins | None:
        """With a later release of `name`, for which other packages may move up.

        Only its own dependencies may move down: old releases have few ceilings, and so fit all.
        """
        if name not in pins:
            return None
        current = pins[name].candidate
        asked = [need for need in self.roots if need.name == name]
        if next(self.offers.candidates(name, asked), current) == current:
            return None
        below = _dependencies(pins, name)
        limits = {n: f">={c.candidate.version.public}" for n, c in pins.items() if n not in below}
        found = self._within(limits | {name: f">{current.version.public}"})
        if not found or name not in found:
            return None
        new = found[name].candidate
        is_rough = new.needs_compiler or new.version.is_prerelease
        return None if is_rough or new.version <= current.version else found

    def restored(self, pins: Pins) -> Pins | None:
        """With more of the kept versions, and no other change."""
        moved = self._moved(pins)
        exact = {name: f"=={chosen.candidate.version}" for name, chosen in pins.items()}
        staying = {name: limit for name, limit in exact.items() if name not in moved}
        for name in sorted(moved):
            found = self._within(staying | {name: f"=={self.preferences.kept[name]}"})
            if found and self._moved(found) < moved:
                return found
        return None

    def _moved(self, pins: Pins) -> set[str]:
        kept = self.preferences.kept
        return {n for n in pins.keys() & kept.keys() if pins[n].candidate.version != kept[n]}

    def _within(self, limits: Mapping[str, str]) -> Pins | None:
        with suppress(Clash):
            offers = _Narrowed(self.offers, limits)
            return pip_solver.solve(self.roots, offers, Patience(_PATIENCE), self.preferences.kept)
        return None


@dataclass(frozen=True)
class _Narrowed:
    offers: Offers
    limits: Mapping[str, str]

    def candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        limit = Need(name, SpecifierSet(self.limits.get(name, "")))
        return self.offers.candidates(name, [*needs, limit])

    def needs(self, candidate: Candidate, extra: str) -> Sequence[Need]:
        return self.offers.needs(candidate, extra)

    def exactly(self, candidate: Candidate) -> Need:
        return self.offers.exactly(candidate)


def _dependencies(pins: Pins, name: str) -> list[str]:
    """All that it brings in, at any depth, and itself."""
    found = [name]
    for parent in found:
        found += [
            other
            for other, chosen in pins.items()
            if other not in found and any(need.parent == parent for need in chosen.needs)
        ]
    return found
