"""Trying stacks, newest first, until one solves on every platform."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfresolve.resolve import attempt
from tfresolve.resolve.attempt import Solution
from tfresolve.resolve.needs import TENSORFLOW, Need, Obstacle, knobs_of
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.stacks import Stack, Stacks
from tfresolve.resolve.wishes import PYTHON
from tfresolve.sources.memo import Memo
from tfresolve.target import Target
from tfresolve.versions import overlap, starting_with


@dataclass(frozen=True)
class Found:
    solutions: list[tuple[Stack, Solution]]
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
    def __init__(self, scope: Scope, near: Version | None = None, budget: int = 10_000) -> None:
        """With `near`, the closest series comes first. `budget` limits the stacks to solve."""
        self._scope = scope
        self._stacks = Stacks(scope)
        self._near = near
        self._budget = budget
        self._failures: list[_Failure] = []
        self._upcoming: Sequence[Version] = ()
        self._doubted: set[Target] = set()
        self._check_rest: Memo[Target, None] = Memo(
            lambda target: attempt.solve_without_tensorflow(scope, target)
        )

    def run(self) -> Found:
        self._check_names()
        releases = self._stacks.releases(self._near)
        for lenient in (False, True):
            if lenient and not any(failure.obstacle.soft for failure in self._failures):
                break
            self._failures = []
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
        for python in [p for p in pythons if self._is_wanted(p)] or pythons[:1]:
            depth = 1
            try:
                stacks = [self._stacks.stack(p, release, python) for p in self._scope.platforms]
                depth = 2
                found = self._found([(stack, self._solve(stack, lenient)) for stack in stacks])
                if to_compile := [c for _, s in found.solutions for c in s.to_compile]:
                    needs_compiler = needs_compiler or found
                    name, version = to_compile[0].name, to_compile[0].version
                    raise Obstacle(f"{name} {version} has no wheel for Python {python}")
            except Obstacle as obstacle:
                self._failures.append(_Failure(release, python, obstacle, depth))
            else:
                return found
        return needs_compiler

    def _is_wanted(self, python: Version) -> bool:
        target = self._scope.target(self._scope.platforms[0], python)
        asked = self._scope.wishes(target).on(PYTHON)
        return overlap(starting_with(str(python)), *(need.specifier for need in asked))

    def _solve(self, stack: Stack, lenient: bool) -> Solution:
        # After one failure, learn whether the release matters: if not, a hundred can be skipped.
        if stack.target in self._doubted:
            self._check_rest(stack.target)
        if self._budget <= 0:
            raise Obstacle("the search was cut short")
        try:
            return attempt.solve(self._scope, stack, lenient)
        except Obstacle as obstacle:
            if not obstacle.soft:
                self._budget -= 1
                self._doubted.add(stack.target)
                for release in self._upcoming:
                    self._scope.sources.ahead(self._read_wheel, release, stack.target)
            raise

    def _read_wheel(self, release: Version, target: Target) -> None:
        stack = self._stacks.stack(target.platform, release, target.python)
        self._scope.finder(target).metadata(stack.wheel)

    def _found(self, solutions: list[tuple[Stack, Solution]]) -> Found:
        release = solutions[0][0].release
        newer = [failure for failure in self._failures if failure.release > release]
        next_up = [f for f in newer if f.release == min(failure.release for failure in newer)]
        same = [failure for failure in self._failures if failure.release == release]
        return Found(
            solutions,
            max(next_up, key=lambda failure: failure.depth).obstacle if next_up else None,
            same[-1].obstacle if same else None,
        )

    def _refusal(self, releases: Sequence[Version]) -> Obstacle:
        asked: list[Need] = self._scope.wishes(self._scope.sample_targets()[0]).on(TENSORFLOW)
        if not releases:
            return self._stacks.no_release(asked)
        furthest = max(self._failures, key=lambda failure: failure.depth)
        obstacle = furthest.obstacle
        if furthest.python and furthest.depth == 2 and len(releases) > 1:
            for platform in self._scope.platforms:  # If TensorFlow plays no part, don't name it.
                self._check_rest(self._scope.target(platform, furthest.python))
        others = ["every other release of TensorFlow that you allow fails too"]
        return Obstacle(
            obstacle.message,
            [*obstacle.details, *(others if len(releases) > 2 else ())],
            knobs=[*obstacle.knobs, *knobs_of(need for need in asked if need.specifier)],
            hint=obstacle.hint,
        )
