"""Choose the newest release of a framework with which the most of a project's code runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.api_tables import table_for_module
from tfresolve.knowledge.eras import eras_of
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.versions import ANY, minor_of, overlap, starting_with
from tfresolve.scan.facts import SourceFile, Usage
from tfresolve.scan.weights import Breakage, file_weights


@dataclass(frozen=True)
class UpperBound:
    series: str
    """The first X.Y that is too new."""
    cause: Usage
    needs_keras: bool
    """The cause is a name of standalone Keras, so that package must be locked too."""

    @property
    def is_from_arguments(self) -> bool:
        """Whether the newest release still has the name, and only the call doesn't fit it."""
        name, call, table = self.cause.name, self.cause.call, table_for_module(self.cause.top_level)
        if not table or not call or call.is_partial:
            return False
        having = table.releases_with(name) or frozenset()
        accepting = table.releases_accepting(name, call.positional, call.keywords) or having
        return table.releases[-1].version in having - accepting


@dataclass(frozen=True)
class Dating:
    bound: UpperBound | None = None
    outweighed: Usage | None = None
    """A name that needs an older release than the rest of the code was given."""


def date(files: Sequence[SourceFile], framework: Framework, limits: list[SpecifierSet]) -> Dating:
    """Weigh the code against each measured release that `limits` allow."""
    keras = eras_of(framework.name).keras
    modules = (framework.module, keras, *map(_module_of, framework.discontinued))
    users = {module: found for module in modules if (found := _users_of(module, files))}
    table = table_for_module(framework.module) if users else None
    measured = [release.version for release in table.releases] if table else []
    releases = [v for v in measured if overlap(starting_with(minor_of(v)), *limits)]
    if not releases:
        return Dating()
    weights = file_weights(files)
    parts = [
        (sum(weights[file.path] for file in found), _breakage(module, files, framework, releases))
        for module, found in users.items()
    ]
    whole = Breakage(
        {v: round(sum(weight * part.share[v] for weight, part in parts), 4) for v in releases},
        sorted((need for _, part in parts for need in part.needs), key=_in_order_of_files),
    )
    best = max(whole.best)
    using = {file.path: weights[file.path] for found in users.values() for file in found}
    has_entry_point = any(file.is_entry_point for file in files)
    chosen = max(
        release
        for release in releases
        if release == best or _is_stale_line(_lost(whole, best, release), using, has_entry_point)
    )
    older = (
        usage
        for usage, having in whole.needs
        if not having.isdisjoint(releases) and max(having) < chosen
    )
    outweighed = next(older, None)
    too_new = next((release for release in releases if release > chosen), None)
    if not too_new or not (cause := whole.first_failure(too_new, but_not=chosen)):
        return Dating(None, outweighed)
    return Dating(UpperBound(minor_of(too_new), cause, cause.top_level == keras), outweighed)


def _users_of(module: str, files: Sequence[SourceFile]) -> list[SourceFile]:
    return [file for file in files if any(_required_uses(module, file))]


def _required_uses(module: str, file: SourceFile) -> Iterator[Usage]:
    return (usage for usage in file.usages if usage.top_level == module and not usage.optional)


def _module_of(distribution: str) -> str:
    return distribution.replace("-", "_")


def _breakage(
    module: str, files: Sequence[SourceFile], framework: Framework, releases: list[Version]
) -> Breakage[Usage]:
    """Return what each release of the framework breaks among the uses of one module."""
    table = table_for_module(module)
    if table and module == framework.module:
        return Breakage.of(files, table)
    companion = framework.companions[module.replace("_", "-")]
    if not table:  # A discontinued package, which runs only with the releases that it was made for.
        having = frozenset(filter(companion.paired_with, releases))
        first_uses = (next(_required_uses(module, file)) for file in _users_of(module, files))
        return Breakage(
            {v: float(v not in having) for v in releases}, [(use, having) for use in first_uses]
        )
    own = Breakage.of(files, table)
    # The resolver takes the newest version that goes with a release.
    paired = {v: max((companion.paired_with(v) or ANY).filter(own.share)) for v in releases}
    return Breakage(
        {v: own.share[paired[v]] for v in releases},
        [(use, frozenset(v for v in releases if paired[v] in having)) for use, having in own.needs],
    )


def _lost(breakage: Breakage[Usage], old: Version, new: Version) -> list[Usage]:
    return [usage for usage, having in breakage.needs if old in having and new not in having]


def _is_stale_line(lost: list[Usage], weights: Mapping[str, float], has_entry_point: bool) -> bool:
    """Return whether these names are all on one line, in a minor part of the code."""
    if len({usage.location for usage in lost}) != 1:
        return False
    own = weights[lost[0].location.path]
    is_main_code = has_entry_point and own == max(weights.values())
    return not is_main_code and own < sum(weights.values()) / 2


def _in_order_of_files(need: tuple[Usage, frozenset[Version]]) -> tuple[object, ...]:
    """Sort a folder's files before its subfolders, so that a lock's origin seldom moves."""
    usage = need[0]
    return PurePosixPath(usage.location.path).parent.parts, usage.location, usage.name
