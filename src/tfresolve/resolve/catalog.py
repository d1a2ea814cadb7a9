"""What the pip solver may choose from: the index, less the limits, around what is already fixed."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import stacks
from tfresolve.resolve.finder import Candidate, Finder
from tfresolve.resolve.limits import Limits
from tfresolve.resolve.needs import TENSORFLOW, Need, need_of
from tfresolve.sources import lenient


class Catalog:
    def __init__(
        self,
        finder: Finder,
        limits: Limits,
        fixed: Mapping[str, Candidate],
        proven: Mapping[str, frozenset[Version]],
        replaceable: Iterable[str] = (),
    ) -> None:
        """Without TensorFlow among the `fixed`, any need for it counts as met.

        A `replaceable` package is fixed only as long as it meets every need.
        """
        self.finder = finder
        self.limits = limits
        self.fixed = fixed
        self.proven = proven
        self._replaceable = frozenset(replaceable)
        self._needs: dict[tuple[Candidate, str], list[Need]] = {}
        self._walked: set[tuple[str, frozenset[str]]] = set()
        self._walking = threading.Lock()
        self.met: dict[Need, None] = {}
        """Every need that the solver has come across, in order."""

    def candidates(self, name: str, needs: Sequence[Need]) -> Iterator[Candidate]:
        specifiers = [need.specifier for need in (*needs, *self.limits.on(name))]
        if fixed := self.fixed.get(name):
            if all(specifier.contains(fixed.version, prereleases=True) for specifier in specifiers):
                yield fixed
            if name not in self._replaceable:
                return
        ranked = self.finder.ranked(name, specifiers, self.proven.get(name, frozenset()))
        yield from self.finder.usable(ranked)

    def needs(self, candidate: Candidate, extra: str) -> list[Need]:
        needs = self.declared(candidate, extra)
        self.met.update(dict.fromkeys(needs))
        self.read_ahead(needs)
        return needs

    def exactly(self, candidate: Candidate) -> Need:
        name, version = candidate.name, candidate.version
        return Need(name, SpecifierSet(f"=={version}"), who="an extra ties it to", parent=name)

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
            with self._walking:
                new = (need.name, need.extras) not in self._walked
                self._walked.add((need.name, need.extras))
            if new:
                self.finder.sources.ahead(self._walk, need)

    def _walk(self, need: Need) -> None:
        if likeliest := next(self.candidates(need.name, [need]), None):
            for extra in ("", *need.extras):
                self.read_ahead(self.declared(likeliest, extra))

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
