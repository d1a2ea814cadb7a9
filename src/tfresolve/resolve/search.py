"""Trying stacks, newest first, until one solves on every platform."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import Version

from tfresolve.memo import Memo
from tfresolve.model.target import Target
from tfresolve.model.versions import minor_of, overlap, starting_with
from tfresolve.resolve import pinning
from tfresolve.resolve.attempt import Attempt, Solution
from tfresolve.resolve.kept import KEPT
from tfresolve.resolve.needs import TENSORFLOW, Need, Obstacle, knobs_of
from tfresolve.resolve.pip_solver import Patience
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.stacks import Stack, Stacks
from tfresolve.resolve.wishes import PYTHON

# Limits that keep a hopeless request short. They count stacks that fail in the solver itself.
FULL_TRIES = 12
BRIEF_TRIES = 6
BRIEF_PATIENCE = 100

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Solved:
    stack: Stack
    solution: Solution
    build_tools: pinning.BuildTools


@dataclass(frozen=True)
class Found:
    platforms: list[Solved]
    newer_release: Obstacle | None
    """What rules out the next release up, if the request admits one."""
    newer_python: Obstacle | None


@dataclass(frozen=True)
class _Failure:
    release: Version
    python: Version | None
    obstacle: Obstacle
    depth: int
    """How far it got: 0 the release, 1 the stack, 2 the solve. The furthest explains best."""


class Search:
    def __init__(self, scope: Scope, near: Version | None = None, brief: bool = False) -> None:
        """With `near`, the closest series comes first. A `brief` search gives up early."""
        self._scope = scope
        self._stacks = Stacks(scope)
        self._near = near
        self._brief = brief
        self._patience = Patience(BRIEF_PATIENCE) if brief else Patience()
        self._failures: list[_Failure] = []
        self._unsolved: Counter[str] = Counter()
        self._unpaired: set[str] = set()
        self._doubting = False
        self._releases: Sequence[Version] = ()
        self._upcoming: Sequence[Version] = ()
        self._read_wheels_ahead: Memo[Version, None] = Memo(self._start_reading_wheels)
        self._without_tensorflow: Memo[Target, Obstacle | None] = Memo(self._try_the_rest)

    def run(self) -> Found:
        self._check_names()
        releases = self._releases = _kept_first(
            self._stacks.releases(self._near), self._scope.kept.release
        )
        for lenient in (False, True):
            if lenient and not any(failure.obstacle.soft for failure in self._failures):
                break
            self._unpaired = {f.obstacle.package for f in self._failures if f.obstacle.soft}
            self._failures, self._unsolved = [], Counter()
            for position, release in enumerate(releases):
                self._upcoming = releases[position + 1 : position + 5]
                if found := self._try_release(release, lenient):
                    return found
        raise self._refusal(releases)

    def _check_names(self) -> None:
        """A slip of the keyboard deserves a plain answer, with no stack in it."""
        index = self._scope.sources.index
        everywhere = [set(self._scope.wishes(t).pip) for t in self._scope.sample_targets()]
        for need in sorted(set.intersection(*everywhere), key=lambda need: need.name):
            if not index.project(need.name).releases:
                raise Obstacle(
                    f"the index has no package called {need.name}",
                    [str(need)],
                    knobs=knobs_of([need]),
                    hint="check its spelling, or name its source with --conda or --extra-index-url",
                )

    def _try_release(self, release: Version, lenient: bool) -> Found | None:
        try:
            pythons = self._stacks.pythons(release)
        except Obstacle as obstacle:
            self._failures.append(_Failure(release, None, obstacle, 0))
            return None
        needs_compiler = None
        wanted = _kept_first(filter(self._is_wanted, pythons), self._scope.kept.python)
        for python in wanted or pythons[:1]:
            depth = 1
            try:
                stacks = [self._stacks.stack(p, release, python) for p in self._scope.platforms]
                depth = 2
                found = self._found([self._solve(stack, lenient) for stack in stacks], wanted)
                if to_compile := [c for p in found.platforms for c in p.solution.newly_to_compile]:
                    needs_compiler = needs_compiler or found
                    name, version = to_compile[0].name, to_compile[0].version
                    raise Obstacle(f"{name} {version} has no wheel for Python {python}")
            except Obstacle as obstacle:
                _log.debug("TensorFlow %s, Python %s: %s", release, python, obstacle.message)
                self._failures.append(_Failure(release, python, obstacle, depth))
            else:
                return found
        return needs_compiler

    def _is_wanted(self, python: Version) -> bool:
        target = self._scope.target(self._scope.platforms[0], python)
        asked = self._scope.wishes(target).on(PYTHON)
        return overlap(starting_with(str(python)), *(need.specifier for need in asked))

    def _solve(self, stack: Stack, lenient: bool) -> Solved:
        # After one failure, learn whether the release matters: if not, a hundred can be skipped.
        if self._doubting and (anyway := self._without_tensorflow(stack.target)):
            raise anyway
        _log.debug("trying %s", stack)
        attempt = Attempt(self._scope, stack.target, stack, lenient, self._unpaired)
        try:
            attempt.check(thorough=self._doubting)
            self._check_budget(stack)
            try:
                solution = attempt.solve(self._patience)
                return Solved(stack, solution, pinning.tools_for_sdists(solution, self._scope.kept))
            except Obstacle:
                self._unsolved[minor_of(stack.release)] += 1
                raise
        except Obstacle as obstacle:
            if not obstacle.soft:
                self._doubting = True
                for release in (stack.release, *self._upcoming):
                    self._read_wheels_ahead(release)
            raise

    def _check_budget(self, stack: Stack) -> None:
        """When many stacks have failed in the solver, each further series gets a single try."""
        failed = self._unsolved.total()
        tried = minor_of(stack.release) in self._unsolved
        if (self._brief and failed >= BRIEF_TRIES) or (failed >= FULL_TRIES and tried):
            raise Obstacle(f"TensorFlow {stack.release} wasn't tried, as those before it failed")

    def _start_reading_wheels(self, release: Version) -> None:
        def read(python: Version) -> None:
            stack = self._stacks.stack(self._scope.platforms[0], release, python)
            self._scope.finder(stack.target).metadata(stack.wheel)

        with suppress(Obstacle):
            for python in filter(self._is_wanted, self._stacks.pythons(release)):
                self._scope.sources.ahead(read, python)

    def _found(self, platforms: list[Solved], pythons: Sequence[Version]) -> Found:
        release, python = platforms[0].stack.release, platforms[0].stack.target.python
        kept = self._scope.kept
        if python == kept.python and python != max(pythons):
            return Found(platforms, self._against_newer(release, python), Obstacle(KEPT))
        same = [failure.obstacle for failure in self._failures if failure.release == release]
        return Found(platforms, self._against_newer(release, python), same[-1] if same else None)

    def _against_newer(self, release: Version, python: Version) -> Obstacle | None:
        if release == self._scope.kept.release:
            return self._against_untried([r for r in self._releases if r > release])
        newer = [failure for failure in self._failures if failure.release > release]
        next_up = [f for f in newer if f.release == min(failure.release for failure in newer)]
        # That of the chosen Python says most: the others may fail with any release.
        telling = max(next_up, key=lambda f: (f.depth, f.python == python), default=None)
        return telling.obstacle if telling else None

    def _against_untried(self, releases: Sequence[Version]) -> Obstacle | None:
        if not releases:
            return None
        try:
            self._stacks.pythons(min(releases))
        except Obstacle as obstacle:
            return obstacle
        return Obstacle(KEPT)

    def _try_the_rest(self, target: Target) -> Obstacle | None:
        """What rules out this Python whatever the TensorFlow."""
        try:
            Attempt(self._scope, target, None, lenient=True).solve(Patience(BRIEF_PATIENCE))
        except Obstacle as obstacle:
            return obstacle if obstacle.proven else None
        return None

    def _fails_anyway(self, failure: _Failure) -> Obstacle | None:
        if failure.depth < 2 or not failure.python:
            return None
        targets = (self._scope.target(p, failure.python) for p in self._scope.platforms)
        return next(filter(None, map(self._without_tensorflow, targets)), None)

    def _refusal(self, releases: Sequence[Version]) -> Obstacle:
        asked: list[Need] = self._scope.wishes(self._scope.sample_targets()[0]).on(TENSORFLOW)
        if not releases:
            return self._stacks.no_release(asked)
        depth = max(failure.depth for failure in self._failures)
        furthest = [failure for failure in self._failures if failure.depth == depth]
        if depth < 2 and len(releases) > 1 and (general := self._stacks.fails_all()):
            return general
        telling = next((f for f in furthest if not self._fails_anyway(f)), None)
        if telling is None and len(releases) > 1:
            return self._fails_anyway(furthest[0]) or furthest[0].obstacle
        obstacle = (telling or furthest[0]).obstacle
        others = ["no other release of TensorFlow that you allow does better"]
        refusal = type(obstacle)(
            obstacle.message,
            [*obstacle.details, *(others if len(releases) > 2 else ())],
            knobs=[*obstacle.knobs, *knobs_of(need for need in asked if need.specifier)],
            hint=obstacle.hint,
        )
        refusal.proven = obstacle.proven
        return refusal


def _kept_first(versions: Iterable[Version], kept: Version | None) -> list[Version]:
    return sorted(versions, key=lambda version: version != kept)
