"""The pip solve. Only this module imports resolvelib, and it does no I/O of its own."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import resolvelib
from resolvelib.resolvers import Criterion
from resolvelib.structs import RequirementInformation

from tfresolve.model.versions import has_ceiling, is_exact
from tfresolve.resolve.finder import Candidate
from tfresolve.resolve.needs import Need

MAX_ROUNDS = 20_000

Key = tuple[str, str]
"""A package's name, and one of its extras or the empty string."""


class Offers(Protocol):
    def candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        """Those that meet all the needs, best first."""

    def needs(self, candidate: Candidate, extra: str) -> Sequence[Need]:
        """With an extra: only what the extra adds."""

    def exactly(self, candidate: Candidate) -> Need:
        """A need that only this candidate meets."""


@dataclass(frozen=True)
class Chosen:
    candidate: Candidate
    extras: frozenset[str]
    needs: tuple[Need, ...]
    """All that is asked of it."""


class Clash(Exception):
    """No solution. `dead_ends` has each set of needs on one package that nothing met, in order."""

    def __init__(self, dead_ends: Sequence[Sequence[Need]], gave_up: bool = False) -> None:
        self.dead_ends = dead_ends
        self.gave_up = gave_up


@dataclass
class Patience:
    """How many dead ends a whole search may meet. Counted and not timed, so that runs repeat."""

    left: int = 1500

    def share(self) -> int:
        """For one solve: enough to be left for the stacks after it."""
        return max(10, self.left // 2)


def solve(
    roots: Sequence[Need],
    offers: Offers,
    patience: Patience | None = None,
    first: Container[str] = (),
) -> dict[str, Chosen]:
    """Exactly the packages that `roots` reach. Those of `first` get their best before the rest.

    When a new need rules out a pin, resolvelib moves that pin without stepping back. That finds
    new versions quickly, but it can miss a solution or return half of one. So what it doesn't
    solve is tried again with pins that stay put, which is slower and leaves nothing out.
    """
    patience = patience or Patience()
    loose, strict = _DeadEnds(patience.share()), _DeadEnds(patience.share() // 4)
    gave_up = False
    try:
        for firm, reporter in ((False, loose), (True, strict)):
            resolver = resolvelib.Resolver(_Provider(offers, firm, first), reporter)
            try:
                pins = resolver.resolve(_per_extra(roots), max_rounds=MAX_ROUNDS).mapping
            except resolvelib.ResolutionImpossible as error:
                reporter.note(error.causes)
            except (resolvelib.ResolutionTooDeep, RecursionError):
                gave_up = gave_up or not firm
            else:
                if chosen := _reachable(roots, {k: p.candidate for k, p in pins.items()}, offers):
                    return chosen
        raise Clash(loose.dead_ends, gave_up)
    finally:
        patience.left -= loose.count + strict.count


def _reachable(
    roots: Sequence[Need], pins: Mapping[Key, Candidate], offers: Offers
) -> dict[str, Chosen] | None:
    """None if the pins leave a need unmet."""
    asked: dict[str, list[Need]] = {}
    seen: set[Key] = set()
    queue = list(roots)
    for need in queue:
        pin = pins.get((need.name, ""))
        if pin is None or not need.specifier.contains(pin.version, prereleases=True):
            return None
        asked.setdefault(need.name, []).append(need)
        for extra in ("", *sorted(need.extras)):
            if (need.name, extra) not in seen:
                seen.add((need.name, extra))
                queue += offers.needs(pin, extra)
    return {
        name: Chosen(pins[name, ""], frozenset().union(*(n.extras for n in needs)), tuple(needs))
        for name, needs in sorted(asked.items())
    }


def _per_extra(needs: Iterable[Need]) -> list[Need]:
    """`a[x,y]` as `a`, `a[x]` and `a[y]`, so that a package has one identity whoever asks."""
    return [
        replace(need, extras=frozenset({extra} - {""})) if need.extras else need
        for need in needs
        for extra in ("", *sorted(need.extras))
    ]


@dataclass(frozen=True)
class _Pin:
    candidate: Candidate
    extra: str


_Information = RequirementInformation[Need, _Pin]


class _Provider(resolvelib.AbstractProvider[Need, _Pin, Key]):
    def __init__(self, offers: Offers, firm: bool, first: Container[str]) -> None:
        self._offers = offers
        self._firm = firm
        self._first = first

    def identify(self, requirement_or_candidate: Need | _Pin) -> Key:
        if isinstance(requirement_or_candidate, _Pin):
            return requirement_or_candidate.candidate.name, requirement_or_candidate.extra
        return requirement_or_candidate.name, min(requirement_or_candidate.extras, default="")

    def get_preference(
        self,
        identifier: Key,
        resolutions: Mapping[Key, _Pin],
        candidates: Mapping[Key, Iterator[_Pin]],
        information: Mapping[Key, Iterator[_Information]],
        backtrack_causes: Sequence[_Information],
    ) -> tuple[bool, bool, bool, bool, bool, Key]:
        """Pins, what just clashed, `first`, what the user named, and ranges with a ceiling."""
        asked = list(information[identifier])
        clashed = any(
            identifier
            in (self.identify(cause.requirement), cause.parent and self.identify(cause.parent))
            for cause in backtrack_causes
        )
        return (
            not any(is_exact(entry.requirement.specifier) for entry in asked),
            not clashed,
            identifier[0] not in self._first,
            all(entry.parent is not None for entry in asked),
            not any(has_ceiling(entry.requirement.specifier) for entry in asked),
            identifier,
        )

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[_Pin]],
    ) -> Callable[[], Iterator[_Pin]]:
        name, extra = identifier
        needs, excluded = list(requirements[identifier]), set(incompatibilities[identifier])

        def matches() -> Iterator[_Pin]:
            pins = (_Pin(candidate, extra) for candidate in self._offers.candidates(name, needs))
            return (pin for pin in pins if pin not in excluded)

        return matches

    def is_satisfied_by(self, requirement: Need, candidate: _Pin) -> bool:
        return requirement.specifier.contains(candidate.candidate.version, prereleases=True)

    def get_dependencies(self, candidate: _Pin) -> list[Need]:
        tied = candidate.extra or self._firm
        base = [self._offers.exactly(candidate.candidate)] if tied else []
        return base + _per_extra(self._offers.needs(candidate.candidate, candidate.extra))


class _DeadEnds(resolvelib.BaseReporter[Need, _Pin, Key]):
    """resolvelib's own error holds only the last clash, which is about the oldest release."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.count = 0
        self.dead_ends: list[list[Need]] = []

    def rejecting_candidate(self, criterion: Criterion[Need, _Pin], candidate: _Pin) -> None:
        self.dead_ends.append(list(criterion.iter_requirement()))
        self.count += 1
        if self.count > self._limit:
            raise resolvelib.ResolutionTooDeep(self.count)

    def note(self, causes: Iterable[_Information]) -> None:
        needs = [cause.requirement for cause in causes]
        for name in dict.fromkeys(need.name for need in needs):
            self.dead_ends.append([need for need in needs if need.name == name])
