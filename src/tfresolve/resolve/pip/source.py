"""Supply the pip solver with candidates and their dependencies."""

import threading
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from packaging.specifiers import SpecifierSet

from tfresolve.knowledge.bounds import NO_VERSION
from tfresolve.model.versions import is_exact, lower_bounds_of, overlap
from tfresolve.resolve.dependencies import Candidate, Dependency, FromMetadata, Role
from tfresolve.resolve.pip.constraints import Constraints
from tfresolve.resolve.pip.finder import Finder
from tfresolve.resolve.pip.skipping import skip_failing_runs
from tfresolve.resolve.previous import NO_PREFERENCES, Preferences


@dataclass
class CandidateSource:
    """The index within the constraints, around the packages that are `fixed` already.

    If the framework isn't among the fixed, any dependency on it counts as met. A `replaceable`
    package is fixed only as long as it meets every dependency.
    """

    finder: Finder
    constraints: Constraints
    roots: Sequence[Dependency]
    fixed: Mapping[str, Candidate] = field(default_factory=dict)
    preferences: Preferences = NO_PREFERENCES
    replaceable: Container[str] = ()

    def __post_init__(self) -> None:
        self.framework = self.constraints.framework
        self.seen: dict[Dependency, None] = {}
        """Every dependency that the solver has come across, in order."""
        self._tried: set[Candidate] = set()
        self._declared: dict[tuple[Candidate, str], list[Dependency]] = {}
        self._failure = cache(self._find_failure)
        self._prefetched: set[object] = set()
        self._prefetch_lock = threading.Lock()

    @cached_property
    def lookahead(self) -> "CandidateSource":
        """The same source for candidates that nobody has chosen yet: it runs no build code."""
        is_safe = not (self.finder.may_build and self.finder.sources.metadata.build)
        return self if is_safe else replace(self, finder=replace(self.finder, may_build=False))

    def candidates(
        self, name: str, dependencies: Sequence[Dependency], depth: int = 1
    ) -> Iterator[Candidate]:
        limits = (*dependencies, *self.constraints.on(name))
        if fixed := self.fixed.get(name):
            if all(limit.allows(fixed.version) for limit in limits):
                yield fixed
            if name not in self.replaceable:
                return
        yield from self.from_index(name, [limit.specifier for limit in limits], depth)

    def from_index(
        self, name: str, specifiers: Sequence[SpecifierSet], depth: int = 1
    ) -> Iterator[Candidate]:
        """Yield usable candidates, best first. Hopeless runs are found `depth` levels ahead."""
        ranked = self.finder.ranked(name, specifiers, self.preferences)
        met_unreadable = False

        def is_barred(candidate: Candidate) -> bool:
            """An older sdist that happens to be readable is no answer to a newer that isn't."""
            return met_unreadable and not candidate.is_wheel

        ahead = self.lookahead
        for candidate in skip_failing_runs(
            ranked, lambda c: is_barred(c) or ahead._failure(c, depth), ahead._prefetch_wheel
        ):
            if not is_barred(candidate):
                if not self._finder_for(candidate).rejection_by_metadata(candidate):
                    yield candidate
                met_unreadable |= bool(self._finder_for(candidate).metadata(candidate).unreadable)

    def dependencies(self, candidate: Candidate, extra: str) -> list[Dependency]:
        self._tried.add(candidate)
        if not candidate.is_wheel and self.finder.rejection_by_metadata(candidate):
            return [Dependency(candidate.name, NO_VERSION, origin=Role.FAILED_BUILD)]
        dependencies = self.declared(candidate, extra)
        self.seen.update(dict.fromkeys(dependencies))
        self.prefetch(dependencies)
        return dependencies

    def exactly(self, candidate: Candidate) -> Dependency:
        role = Role.STACK if candidate.name in self.fixed else Role.EXTRA
        return Dependency(candidate.name, SpecifierSet(f"=={candidate.version}"), origin=role)

    def chain_to(self, dependency: Dependency) -> list[Dependency]:
        """Return the dependencies that lead from a root, or from the framework, to this one."""
        brought_in = {first.name: first for first in reversed([*self.roots, *self.seen])}
        chain = [dependency]
        while chain[0].parent != self.framework.name and (above := brought_in.get(chain[0].parent)):
            if above in chain:
                break
            chain.insert(0, above)
        return chain

    def declared(self, candidate: Candidate, extra: str = "") -> list[Dependency]:
        """Like `dependencies`, without recording or prefetching them."""
        if (candidate, extra) not in self._declared:
            known = [] if extra else self.constraints.added_by(candidate.name, candidate.version)
            every = map(self.constraints.overridden, (*self._in_metadata(candidate, extra), *known))
            met = {*self.constraints.local_projects, *({self.framework.name} - self.fixed.keys())}
            self._declared[candidate, extra] = [d for d in every if d.name not in met]
        return self._declared[candidate, extra]

    def prefetch(self, dependencies: Iterable[Dependency]) -> None:
        """Follow the likeliest choices in other threads, so that the solver seldom waits."""
        for d in dependencies:
            if self._is_new((d.name, d.extras, is_exact(d.specifier) and d.specifier)):
                self.finder.sources.prefetch(self.lookahead._prefetch_likeliest, d)

    def contradiction(self, root: Dependency) -> list[Dependency]:
        """If every release of a root clashes with what must hold, return the first such clash."""
        first: list[Dependency] = []
        for candidate in self.candidates(root.name, [root], depth=0):
            clashing = self._clashing_dependency(candidate)
            if clashing is None:
                return []
            first = first or [*self._certain[clashing.name], clashing]
        return first

    @cached_property
    def _certain(self) -> dict[str, list[Dependency]]:
        """The limits that any solution must keep to, by package."""
        framework = self.fixed.get(self.framework.name)
        fixed = [self.exactly(c) for name, c in self.fixed.items() if name not in self.replaceable]
        of_framework = self.declared(framework) if framework else []
        certain: dict[str, list[Dependency]] = {}
        for limit in (*self.roots, *fixed, *of_framework, *self.constraints):
            certain.setdefault(limit.name, []).append(limit)
        return certain

    def _finder_for(self, candidate: Candidate) -> Finder:
        """An sdist is built only once the solver tries to pin it, and not while it is on offer."""
        return self.finder if candidate in self._tried else self.lookahead.finder

    def _fits(self, name: str, specifier: SpecifierSet) -> bool:
        return overlap(specifier, *(limit.specifier for limit in self._certain.get(name, ())))

    def _clashing_dependency(self, candidate: Candidate) -> Dependency | None:
        declared = self.declared(candidate)
        return next((d for d in declared if not self._fits(d.name, d.specifier)), None)

    def _find_failure(self, candidate: Candidate, depth: int) -> Hashable:
        """Return a key for why no solution has this release, if `depth` more levels show that."""
        if self.finder.rejection_by_metadata(candidate):
            return "rejected"
        if clashing := self._clashing_dependency(candidate):
            # Too new and too old are different reasons: what fits may lie between them.
            return clashing.name, self._fits(clashing.name, lower_bounds_of(clashing.specifier))
        for dependency in self.declared(candidate) if depth else ():
            offered = self.candidates(dependency.name, [dependency], depth - 1)
            if all(self._failure(other, depth - 1) for other in offered):
                return dependency.name
        return None

    def _is_new(self, key: Hashable) -> bool:
        with self._prefetch_lock:
            is_new = key not in self._prefetched
            self._prefetched.add(key)
        return is_new

    def _prefetch_wheel(self, candidate: Candidate) -> None:
        if candidate.is_wheel and self._is_new(candidate):  # An sdist would be fetched whole.
            self.finder.sources.prefetch(lambda: self.prefetch(self.declared(candidate)))

    def _prefetch_likeliest(self, dependency: Dependency) -> None:
        if likeliest := next(self.candidates(dependency.name, [dependency]), None):
            for extra in ("", *dependency.extras):
                self.prefetch(self.declared(likeliest, extra))

    def _in_metadata(self, candidate: Candidate, extra: str) -> Iterator[Dependency]:
        if extra and candidate.file is None:  # conda knows no extras, so ask the index.
            on_index = self.finder.pick(candidate.name, candidate.version)
            candidate = on_index if isinstance(on_index, Candidate) else candidate
        framework = self.framework
        origin = FromMetadata(candidate.name, candidate.version, extra)
        for requirement in self.finder.requirements(candidate, extra):
            d = Dependency.of(requirement, origin, candidate.name)
            # The framework itself names another of its distributions only as a shim for it.
            if framework.goes_by(d.name) and candidate.name != framework.name:
                d = replace(d, name=framework.name, extras=frozenset(), written=d.text)
            yield d
