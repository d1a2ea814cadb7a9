"""Try stacks, newest first, until one solves on every platform."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple, TypeVar

from packaging.version import Version

from tfresolve.model.target import Target
from tfresolve.resolve import conflicts
from tfresolve.resolve.conflicts import Conflict
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import request_parts
from tfresolve.resolve.problem import Problem
from tfresolve.resolve.report.conflicts import explain
from tfresolve.resolve.requirements import sample_targets
from tfresolve.resolve.solution import Choice, Failure, Solution
from tfresolve.resolve.solver import StackSolver
from tfresolve.resolve.stack.candidates import candidates_for

T = TypeVar("T")

_log = logging.getLogger(__name__)


class _Stage(IntEnum):
    """How far an attempt got. The one that got furthest explains a failure best."""

    RELEASE = 0
    STACK = 1
    SOLVE = 2


class _Attempt(NamedTuple):
    release: Version
    python: Version | None
    stage: _Stage
    conflict: Conflict


def search(context: Context, near: Version | None = None, brief: bool = False) -> Choice | Failure:
    """Find the best stack. With `near`, the closest series is first; `brief` gives up early."""
    if unknown := _unknown_package(context):
        return Failure(context, unknown)
    candidates = candidates_for(context)
    releases = _locked_first(candidates.releases(near), context.previous.release)
    if not releases:
        return Failure(context, candidates.why_no_release())
    solver = StackSolver(context, releases, brief)
    while True:
        failed: list[_Attempt] = []
        for release in releases:
            if solutions := _solve_release(context, release, solver, failed):
                return _choice(context, solutions, releases, failed)
        if not solver.let_pins_win([attempt.conflict for attempt in failed]):
            return _failure(context, solver, releases, failed)


def _solve_release(
    context: Context, release: Version, solver: StackSolver, failed: list[_Attempt]
) -> list[Solution] | None:
    """Try a release with each Python, and add what fails to `failed`. Compiling comes last."""
    candidates = candidates_for(context)
    pythons = candidates.pythons(release)
    if isinstance(pythons, Conflict):
        failed.append(_Attempt(release, None, _Stage.RELEASE, pythons))
        return None
    with_compiler = None
    wanted = _locked_first(filter(candidates.is_wanted, pythons), context.previous.python)
    for python in wanted or pythons[:1]:
        _log.debug("trying %s %s with Python %s", context.framework.title, release, python)
        stacks = _all(candidates.stack(platform, release, python) for platform in context.platforms)
        result = stacks if isinstance(stacks, Conflict) else _all(map(solver.solve, stacks))
        if not isinstance(result, Conflict):
            if not (needs_compiler := next(_newly_compiled(result), None)):
                return result
            with_compiler, result = with_compiler or result, needs_compiler
        stage = _Stage.STACK if isinstance(stacks, Conflict) else _Stage.SOLVE
        failed.append(_Attempt(release, python, stage, result))
        _log.debug("%s", explain(result, context.framework).message)
    return with_compiler


def _all(results: Iterable[T | Conflict]) -> list[T] | Conflict:
    """Collect results up to the first conflict, and return that one if there is one."""
    collected = []
    for result in results:
        if isinstance(result, Conflict):
            return result
        collected.append(result)
    return collected


def _newly_compiled(solutions: Sequence[Solution]) -> Iterator[Conflict]:
    for solution in solutions:
        for sdist in solution.to_compile:
            if not solution.source.finder.is_locked(sdist):
                yield conflicts.NeedsCompiler(sdist.name, sdist.version, solution.stack.target)


def _unknown_package(context: Context) -> Conflict | None:
    """Look for a mistyped name first, which deserves an answer with no stack in it."""
    everywhere = set.intersection(*(set(asked.pip) for asked in context.sample_requirements))
    finder = context.finder(sample_targets(context.request)[0])
    for dependency in sorted(everywhere, key=lambda dependency: dependency.name):
        if not finder.project(dependency.name).releases:
            index = finder.rules.index_of(dependency.name)
            return conflicts.UnknownPackage(index, causes=(dependency,))
    return None


def _locked_first(versions: Iterable[Version], locked: Version | None) -> list[Version]:
    return sorted(versions, key=lambda version: version != locked)


def _choice(
    context: Context, solutions: list[Solution], releases: list[Version], failed: list[_Attempt]
) -> Choice:
    """Record with the solutions why no newer release and no newer Python was chosen."""
    candidates, previous = candidates_for(context), context.previous
    release, python = solutions[0].stack.release, solutions[0].stack.target.python
    if release != previous.release:
        newer = [attempt for attempt in failed if attempt.release > release]
        next_up = [a for a in newer if a.release == min(attempt.release for attempt in newer)]
        # That with the chosen Python says most: the others may fail with any release.
        clearest = max(next_up, key=lambda a: (a.stage, a.python == python), default=None)
        against_release = clearest.conflict if clearest else None
    elif untried := [other for other in releases if other > release]:
        found = candidates.pythons(min(untried))
        against_release = found if isinstance(found, Conflict) else conflicts.KeptFromPreviousLock()
    else:
        against_release = None

    pythons = candidates.pythons(release)
    assert not isinstance(pythons, Conflict)
    if python == previous.python and python != max(filter(candidates.is_wanted, pythons)):
        return Choice(context, solutions, against_release, conflicts.KeptFromPreviousLock())
    own = (attempt for attempt in failed if attempt.release == release)
    before = list(takewhile(lambda attempt: attempt.python != python, own))
    return Choice(context, solutions, against_release, before[-1].conflict if before else None)


def _failure(
    context: Context, solver: StackSolver, releases: list[Version], failed: list[_Attempt]
) -> Failure:
    """Choose the conflict that explains best why no stack solves."""

    def targets_of(attempt: _Attempt) -> list[Target]:
        assert attempt.python
        return [context.target(platform, attempt.python) for platform in context.platforms]

    def fails_anyway(attempt: _Attempt) -> Conflict | None:
        return next(filter(None, map(solver.conflict_without_framework, targets_of(attempt))), None)

    def suits_the_pins(attempt: _Attempt) -> bool:
        return all(Problem(context, target).suits_the_pins() for target in targets_of(attempt))

    stage, has_choice = max(attempt.stage for attempt in failed), len(releases) > 1
    furthest = [attempt for attempt in failed if attempt.stage == stage]
    due_to_release = None
    if stage is _Stage.SOLVE:
        # That a pin has no wheel for one Python explains nothing, if it has for another that fails.
        furthest = [attempt for attempt in furthest if suits_the_pins(attempt)] or furthest
        due_to_release = next((attempt for attempt in furthest if not fails_anyway(attempt)), None)
        if has_choice and not due_to_release and (anyway := fails_anyway(furthest[0])):
            return Failure(context, anyway)
    elif has_choice and (general := candidates_for(context).conflict_of_every_release()):
        return Failure(context, general)
    asked = context.sample_requirements[0].on(context.framework.name)
    limits = request_parts(limit for limit in asked if limit.specifier)
    return Failure(context, (due_to_release or furthest[0]).conflict, limits, len(releases) > 2)
