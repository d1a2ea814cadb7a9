"""Weigh how much of a repository's code breaks with each release of a library, or of Python."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Generic, TypeVar

from packaging.version import Version

from tfresolve.knowledge import frameworks
from tfresolve.knowledge.api_tables import ApiTable, libraries
from tfresolve.knowledge.eras import eras_of
from tfresolve.knowledge.modules import is_under
from tfresolve.scan.facts import Call, PythonClue, SourceFile, Usage

T = TypeVar("T", Usage, PythonClue)

_ENTRY_WEIGHTS = {"main-task": 64.0, "readme": 8.0, "name": 4.0, "main-guard": 2.0, "notebook": 1.0}
_TEST_WEIGHT = 0.25
_FEW_FAILURES = 3
"""With this many failing names inside its functions, a file counts as half broken."""


def file_weights(files: Sequence[SourceFile]) -> dict[str, float]:
    """Return how much each file matters. A module matters as much as the script that imports it."""
    by_path = {file.path: file for file in files}
    weights: dict[str, float] = {}
    for start in sorted(files, key=own_weight, reverse=True):
        reached = [start.path]
        for path in reached:
            if path in by_path and path not in weights:
                weights[path] = own_weight(start)
                reached += by_path[path].local_imports
    return weights


def own_weight(file: SourceFile) -> float:
    if file.is_tooling:
        return 0
    if file.is_test or file.is_vendored:
        return _TEST_WEIGHT
    return max((_ENTRY_WEIGHTS[reason] for reason in file.entry_point_reasons), default=1)


@dataclass(frozen=True)
class Breakage(Generic[T]):
    """For each release, the part of the code that it breaks, among the files that concern it."""

    share: dict[Version, float]
    """From 0, where everything runs, to 1, where nothing does."""
    needs: list[tuple[T, frozenset[Version]]]
    """What some releases lack, with the releases that have it. The weightiest files come first."""

    @staticmethod
    def of(files: Sequence[SourceFile], table: ApiTable) -> "Breakage[Usage]":
        """Weigh the names and calls that the files use against a library's measured table."""
        modules = next(r.modules for r in libraries() if r.distribution == table.distribution)
        working = cache(_working_releases(files, table))
        beside = _releases_beside(table)

        def needs_of(file: SourceFile) -> Iterator[tuple[Usage, frozenset[Version] | None]]:
            for usage in file.usages:
                if usage.top_level in modules and not usage.optional:
                    yield usage, working(usage.name, usage.call)
                elif usage.top_level in beside and not usage.optional:
                    yield replace(usage, name=usage.top_level), beside[usage.top_level]
            for choice in file.alternatives:
                first = [option[0] for option in choice.options if option]
                if choice.kind == "star" and all(u.top_level in modules for u in first):
                    found = [
                        working(u.name, u.call) or frozenset() for u in first if not u.optional
                    ]
                    yield first[0], frozenset().union(*found) or None

        return _weigh(files, [release.version for release in table.releases], needs_of)

    @staticmethod
    def of_python(
        files: Sequence[SourceFile], pythons: Sequence[Version], kinds: Collection[str]
    ) -> "Breakage[PythonClue]":
        """Weigh the clues of these kinds against some versions of Python."""

        def needs_of(file: SourceFile) -> list[tuple[PythonClue, frozenset[Version] | None]]:
            clues = [clue for clue in file.python if clue.kind in kinds]
            found = [(clue, frozenset(clue.specifier.filter(pythons))) for clue in clues]
            return [(clue, None if clue.backport else having) for clue, having in found]

        return _weigh(files, pythons, needs_of, counts_every_file=True)

    @property
    def best(self) -> frozenset[Version]:
        least = min(self.share.values())
        return frozenset(version for version, share in self.share.items() if share == least)

    def first_failure(self, version: Version, but_not: Version | None = None) -> T | None:
        """Return the weightiest thing that a release lacks, and that `but_not` has if given."""
        lacking = (need for need in self.needs if version not in need[1])
        return next((cause for cause, having in lacking if not but_not or but_not in having), None)


def _weigh(
    files: Sequence[SourceFile],
    versions: Sequence[Version],
    needs_of: Callable[[SourceFile], Iterable[tuple[T, frozenset[Version] | None]]],
    counts_every_file: bool = False,
) -> Breakage[T]:
    weights, total = file_weights(files), 0.0
    broken: dict[Version, float] = defaultdict(float)
    needs: list[tuple[T, frozenset[Version]]] = []
    for file in sorted(files, key=lambda file: -weights[file.path]):
        weight, found = weights[file.path], list(needs_of(file))
        total += weight if found or counts_every_file else 0
        own = {
            (_name(cause), cause.at_import_time, having): (cause, having)
            for cause, having in reversed(found)
            if weight and having is not None and len(having) < len(versions)
        }
        needs += sorted(own.values(), key=lambda need: need[0].location)
        for version in versions if own else ():
            failing = [at_import for _, at_import, having in own if version not in having]
            partly = len(failing) / (len(failing) + _FEW_FAILURES)
            # A file that can't be imported is broken whole, but fewer failures still count.
            broken[version] += weight * (0.9 + partly / 10 if any(failing) else partly)
    return Breakage({v: round(broken[v] / (total or 1), 6) for v in versions}, needs)


def _name(cause: Usage | PythonClue) -> str:
    return cause.name if isinstance(cause, Usage) else cause.detail


def _releases_beside(table: ApiTable) -> dict[str, frozenset[Version]]:
    """Return the releases of a framework that leave room for each module of another one."""
    is_framework = table.distribution in frameworks.all_frameworks()
    rows = eras_of(table.distribution).beside if is_framework else {}
    versions = [release.version for release in table.releases]
    return {module: frozenset(releases.filter(versions)) for module, releases in rows.items()}


def _working_releases(
    files: Sequence[SourceFile], table: ApiTable
) -> Callable[[str, Call | None], frozenset[Version] | None]:
    """Return a function that gives the releases in which a name and its call work."""
    is_framework = table.distribution in frameworks.all_frameworks()
    used = {usage.name for file in files for usage in file.usages} if is_framework else set()
    rows = eras_of(table.distribution).behaviour if is_framework else ()
    rows = tuple(row for row in rows if not any(is_under(name, row.unless) for name in used))

    def working(name: str, call: Call | None) -> frozenset[Version] | None:
        found = table.releases_with(name)
        if found and call and not call.is_partial:
            found = table.releases_accepting(name, call.positional, call.keywords) or found
        for row in rows:
            if found and is_under(name, row.names):
                found = frozenset(row.releases.filter(found))
        return found

    return working
