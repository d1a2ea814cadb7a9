"""What the pip solver may choose from: the index, less the limits, around what is already fixed."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType

from packaging.specifiers import SpecifierSet

from tfresolve.knowledge import stacks
from tfresolve.model.versions import floor_of, is_exact, overlap
from tfresolve.parsers import lenient
from tfresolve.resolve.crawl import crawl
from tfresolve.resolve.finder import Candidate, Finder
from tfresolve.resolve.limits import Limits
from tfresolve.resolve.needs import TENSORFLOW, Need, need_of
from tfresolve.resolve.preferences import NO_PREFERENCES, Preferences


class Catalog:
    def __init__(
        self,
        finder: Finder,
        limits: Limits,
        roots: Sequence[Need],
        fixed: Mapping[str, Candidate] = MappingProxyType({}),
        preferences: Preferences = NO_PREFERENCES,
        replaceable: Iterable[str] = (),
    ) -> None:
        """Without TensorFlow among the `fixed`, any need for it counts as met.

        A `replaceable` package is fixed only as long as it meets every need.
        """
        self.finder = finder
        self.limits = limits
        self.roots = roots
        self.fixed = fixed
        self.preferences = preferences
        self.met: dict[Need, None] = {}
        """Every need that the solver has come across, in order."""
        self._replaceable = frozenset(replaceable)
        self._needs: dict[tuple[Candidate, str], list[Need]] = {}
        self._dooms: dict[tuple[Candidate, int], Hashable] = {}
        self._walked: set[object] = set()
        self._walking = threading.Lock()

    def candidates(self, name: str, needs: Sequence[Need], depth: int = 1) -> Iterator[Candidate]:
        specifiers = [need.specifier for need in (*needs, *self.limits.on(name))]
        if fixed := self.fixed.get(name):
            if all(specifier.contains(fixed.version, prereleases=True) for specifier in specifiers):
                yield fixed
            if name not in self._replaceable:
                return
        yield from self.from_index(name, specifiers, depth)

    def from_index(
        self, name: str, specifiers: Sequence[SpecifierSet], depth: int = 1
    ) -> Iterator[Candidate]:
        ranked = self.finder.ranked(name, specifiers, self.preferences)
        unreadable = False

        def is_barred(candidate: Candidate) -> bool:
            """An older sdist that happens to be readable is no answer to a newer that isn't."""
            return unreadable and not candidate.is_wheel

        for candidate in crawl(
            ranked, lambda c: is_barred(c) or self._doom(c, depth), self._prepare
        ):
            if not is_barred(candidate):
                unreadable = unreadable or bool(self.finder.metadata(candidate).unreadable)
                if not self.finder.flaw(candidate):
                    yield candidate

    def needs(self, candidate: Candidate, extra: str) -> list[Need]:
        needs = self.declared(candidate, extra)
        self.met.update(dict.fromkeys(needs))
        self.read_ahead(needs)
        return needs

    def exactly(self, candidate: Candidate) -> Need:
        name, version = candidate.name, candidate.version
        return Need(
            name,
            SpecifierSet(f"=={version}"),
            who="the stack has" if name in self.fixed else "an extra ties it to",
        )

    def declared(self, candidate: Candidate, extra: str) -> list[Need]:
        """Like `needs`, with no side effects."""
        if (candidate, extra) not in self._needs:
            known = [] if extra else self.limits.added_by(candidate.name, candidate.version)
            needs = [self.limits.overridden(n) for n in (*self._own(candidate, extra), *known)]
            free = TENSORFLOW not in self.fixed
            self._needs[candidate, extra] = [n for n in needs if not free or n.name != TENSORFLOW]
        return self._needs[candidate, extra]

    def read_ahead(self, needs: Iterable[Need]) -> None:
        """Follow the likeliest choices in other threads, so that the solver seldom waits."""
        for need in needs:
            if self._is_new((need.name, need.extras, is_exact(need.specifier) and need.specifier)):
                self.finder.sources.ahead(self._walk, need)

    def contradiction(self, root: Need) -> list[Need]:
        """If each release of a root is at odds with what is settled: the needs of the first."""
        first: list[Need] = []
        for candidate in self.candidates(root.name, [root], depth=0):
            need = self._unsettling(candidate)
            if need is None:
                return []
            first = first or [*self._settled[need.name], need]
        return first

    @cached_property
    def _settled(self) -> dict[str, list[Need]]:
        """What any solution must keep to."""
        tensorflow = self.fixed.get(TENSORFLOW)
        fixed = [self.exactly(c) for name, c in self.fixed.items() if name not in self._replaceable]
        needs = [*self.roots, *fixed, *(self.declared(tensorflow, "") if tensorflow else ())]
        settled: dict[str, list[Need]] = {}
        for need in (*needs, *self.limits.standing()):
            settled.setdefault(need.name, []).append(need)
        return settled

    def _fits(self, name: str, specifier: SpecifierSet) -> bool:
        return overlap(specifier, *(need.specifier for need in self._settled.get(name, ())))

    def _unsettling(self, candidate: Candidate) -> Need | None:
        needs = self.declared(candidate, "")
        return next((need for need in needs if not self._fits(need.name, need.specifier)), None)

    def _doom(self, candidate: Candidate, depth: int) -> Hashable:
        """Why no solution has this release, if that shows within `depth` further dependencies."""
        if (candidate, depth) not in self._dooms:
            self._dooms[candidate, depth] = self._find_doom(candidate, depth)
        return self._dooms[candidate, depth]

    def _find_doom(self, candidate: Candidate, depth: int) -> Hashable:
        if self.finder.flaw(candidate):
            return "flawed"
        if unsettling := self._unsettling(candidate):
            # Too new and too old are different reasons: what fits may lie between them.
            return unsettling.name, self._fits(unsettling.name, floor_of(unsettling.specifier))
        for need in self.declared(candidate, "") if depth else ():
            offered = self.candidates(need.name, [need], depth - 1)
            if all(self._doom(other, depth - 1) for other in offered):
                return need.name
        return None

    def _prepare(self, candidate: Candidate) -> None:
        if candidate.is_wheel and self._is_new(candidate):  # An sdist would be fetched whole.
            self.finder.sources.ahead(self._read_ahead_from, candidate)

    def _is_new(self, key: Hashable) -> bool:
        with self._walking:
            new = key not in self._walked
            self._walked.add(key)
        return new

    def _walk(self, need: Need) -> None:
        if likeliest := next(self.candidates(need.name, [need]), None):
            for extra in ("", *need.extras):
                self._read_ahead_from(likeliest, extra)

    def _read_ahead_from(self, candidate: Candidate, extra: str = "") -> None:
        self.read_ahead(self.declared(candidate, extra))

    def _own(self, candidate: Candidate, extra: str) -> Iterator[Need]:
        if extra and candidate.file is None:  # conda knows no extras, so ask the index.
            twin = self.finder.pick(candidate.name, candidate.version)
            candidate = candidate if isinstance(twin, str) else twin
        target = self.finder.target
        who = f"{candidate.name}{f'[{extra}]' if extra else ''} {candidate.version} needs"
        for text in self.finder.metadata(candidate).requires:
            requirement = lenient.requirement(text)
            if not requirement or not target.holds(requirement.marker, extra):
                continue
            if extra and target.holds(requirement.marker):
                continue
            need = need_of(requirement, who, candidate.name)
            # TensorFlow itself names another distribution only as a shim for the real wheel.
            if need.name in stacks.names().all and candidate.name != TENSORFLOW:
                need = replace(need, name=TENSORFLOW, extras=frozenset(), wording=need.text)
            yield need
