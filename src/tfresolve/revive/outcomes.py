"""How far a recipe gets: it doesn't solve, it solves, it can't be built, or the code is tried."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from packaging.version import Version

from tfresolve.errors import BuildError
from tfresolve.inputs.files import InputFile
from tfresolve.knowledge import aliases
from tfresolve.lock.model import Lock
from tfresolve.model.specs import CondaSpec, PipSpec
from tfresolve.resolve.report.conflicts import explain
from tfresolve.resolve.solution import Failure, Solution
from tfresolve.revive.draft import Draft
from tfresolve.revive.recipe import ONLY_IN_CONDA, Package
from tfresolve.scan.facts import Location, Repository
from tfresolve.scan.import_graph import ImportGraph
from tfresolve.scan.weights import file_weights
from tfresolve.tasks.judging import Run
from tfresolve.verify.names.blocking import blocking_places
from tfresolve.verify.names.check import CodeCheck
from tfresolve.verify.names.lookups import NameResult
from tfresolve.workflows.lock import Plan


@dataclass(frozen=True)
class Unsolved:
    """The resolver found a conflict."""

    draft: Draft
    failure: Failure

    @cached_property
    def reason(self) -> str:
        return explain(self.failure.conflict, self.failure.context.framework).message

    @cached_property
    def names(self) -> list[str]:
        """The canonical names of the requirements that take part in the conflict."""
        parts = self.failure.conflict.request_parts
        specs = (part for part in parts if isinstance(part, PipSpec | CondaSpec))
        return list(dict.fromkeys(aliases.canonical(spec.name) for spec in specs))

    @property
    def packages(self) -> list[Package]:
        names = (mark + name for name in self.names for mark in (ONLY_IN_CONDA, ""))
        return [self.draft.packages[name] for name in names if name in self.draft.packages]


@dataclass(frozen=True)
class Solved:
    """A `tfresolve.toml` and its locks, none of which need be on disk yet."""

    file: InputFile
    plan: Plan
    locks: tuple[Lock, ...]
    inferred: Draft | None = None
    """None for the file as it was found, which no rule gets to see."""
    solutions: tuple[Solution, ...] = ()

    @property
    def draft(self) -> Draft:
        assert self.inferred
        return self.inferred

    @cached_property
    def files(self) -> list[str]:
        return [package.identity for lock in self.locks for package in lock.packages]


@dataclass(frozen=True)
class Tried:
    solved: Solved

    @property
    def draft(self) -> Draft:
        return self.solved.draft


@dataclass(frozen=True)
class Unchecked(Tried):
    """The locks can't be tried on this machine, or may not be."""

    reason: str


@dataclass(frozen=True)
class BuildFailed(Tried):
    lock: Lock
    """The one for this machine."""
    error: BuildError

    @property
    def name(self) -> str:
        """The canonical name of the sdist."""
        return aliases.canonical(self.error.package)

    @property
    def version(self) -> Version:
        return Version(self.lock.distributions.get(self.error.package, "0"))

    @property
    def reason(self) -> str:
        return f"{self.error.package} {self.version} can't be built here"


class Bisector(Protocol):
    """Tries other releases of an installed library. It makes no search twice, and few in all."""

    @property
    def distributions(self) -> Mapping[str, tuple[str, str]]:
        """The name and the version of what installed each top module."""

    def for_names(self, module: str, failure: NameResult, fewer_than: int) -> Version | None:
        """Return a release of `module` with which fewer names fail beside the failure's."""

    def for_command(self, module: str, failed: Run) -> Version | None:
        """Return a release of `module` with which the command passes, or only lacks its data."""

    def defines(self, module: str, name: str) -> bool:
        """Return whether an installed module has a class or a function of this name."""


@dataclass(frozen=True)
class Round(Tried):
    """The lock was installed, the code's names were checked, and the main task may have run."""

    lock: Lock
    """The one for this machine."""
    number: int
    repository: Repository
    names: CodeCheck
    run: Run | None
    bisector: Bisector
    reached: Collection[str]
    """The files that the main task needs."""

    @property
    def passed(self) -> bool:
        """Whether nothing is left to repair, in side scripts too."""
        return not self.names.failures and not self.failed_run

    def is_blocking(self, place: Location) -> bool:
        """Return whether a name that fails there would stop the main task."""
        return place in self._blocking

    @cached_property
    def _blocking(self) -> set[Location]:
        return blocking_places(self.names.failures, self.repository, self.reached, self.run)

    @property
    def failed_run(self) -> Run | None:
        return self.run if self.run and not self.run.passed else None

    @property
    def main_task_works(self) -> bool:
        return bool(self.run and self.run.works) and not self._blocking

    @cached_property
    def broken_files(self) -> set[str]:
        """The files with a name that fails, and those that import such a file."""
        failing = {place.path for failure in self.names.failures for place in failure.locations}
        return ImportGraph(self.repository).with_importers(failing)

    @cached_property
    def damage(self) -> tuple[bool, bool, float, float]:
        """Less is better. The main task comes first, and then the files that matter most."""
        weights = file_weights(self.repository.files)
        # A release that imports and has none of the names is no better than one that doesn't.
        owners = {failure.name.rpartition(".")[0] for failure in self.names.failures}
        places = [p for f in self.names.failures if f.name not in owners for p in f.locations]
        return (
            bool(self.failed_run),
            bool(self._blocking),
            sum(weights[path] for path in self.broken_files),
            sum(weights[place.path] for place in places),
        )

    def is_further_than(self, other: "Round") -> bool:
        """Return whether it has less damage, or the same with other errors, which the last hid."""
        if self.damage == other.damage:
            return self._errors != other._errors
        return self.damage < other.damage

    @property
    def _errors(self) -> set[str]:
        last_line = [self.failed_run.detail] if self.failed_run else []
        return {*(failure.error for failure in self.names.failures), *last_line}


Outcome = Unsolved | Solved | Unchecked | BuildFailed | Round
