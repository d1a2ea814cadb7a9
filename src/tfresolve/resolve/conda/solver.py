"""Solve conda's packages, remembering each answer, and cut a failure down to what clashes."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.frameworks import Framework
from tfresolve.memo import Memo
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage
from tfresolve.model.target import Platform, Target
from tfresolve.resolve.conflicts import CondaConflict, Shortage, Subject
from tfresolve.resolve.dependencies import CondaDependency
from tfresolve.resolve.previous import PreviousLocks
from tfresolve.sources.conda.channels import Channels, Unsolvable

_Specs = tuple[CondaDependency, ...]
_Texts = tuple[str, ...]


@dataclass(frozen=True)
class CondaProblem:
    target: Target
    required: _Specs
    constraints: _Specs = ()
    release: str = ""
    """The framework's release, which pip supplies to the conda packages that depend on it."""
    as_of: str = ""
    undated: tuple[str, ...] = ()
    """The packages whose release was chosen already. Their builds may be much later."""

    def plus(
        self, required: Sequence[CondaDependency] = (), constraints: Sequence[CondaDependency] = ()
    ) -> "CondaProblem":
        return replace(
            self,
            required=(*self.required, *required),
            constraints=(*self.constraints, *constraints),
        )


class CondaSolver:
    def __init__(
        self,
        channels: Channels,
        previous: PreviousLocks,
        framework: Framework,
        driver: str,
        gpu: bool,
    ) -> None:
        """Without a `driver` there is no `__cuda`, and off the GPU it is only the last resort."""
        self.channels = channels
        self.previous = previous
        self._framework = framework
        cuda = hardware.cuda_reported_by(driver)
        self._cuda_versions = [cuda] if gpu or not cuda else ["", cuda]
        self._solve = cache(self._solve_once)
        self.builds = Memo(self._builds)

    def _builds(self, key: tuple[Platform, str]) -> list[tuple[str, str]]:
        return self.channels.builds(Target(key[0], Version("3")), key[1])

    def solve(self, problem: CondaProblem) -> list[CondaPackage] | None:
        for cuda in self._cuda_versions:
            if (packages := self._solve_with(problem, cuda)) is not None:
                return packages
        return None

    def _cuda_needed_by(self, problem: CondaProblem) -> str:
        """Return the oldest `__cuda` with which a problem solves, or nothing if none helps."""
        versions = [str(branch.cuda) for branch in hardware.driver_branches()]
        if self._solve_with(problem, versions[-1]) is None:
            return ""
        first = bisect_left(versions, True, key=lambda v: self._solve_with(problem, v) is not None)
        return versions[first]

    def conflict_in(self, problem: CondaProblem, subject: Subject) -> CondaConflict:
        """Explain a problem that has no solution. The solver's own account runs to pages."""
        constraints = self._needed(problem.constraints, lambda c: replace(problem, constraints=c))
        smaller = replace(problem, constraints=constraints)
        required = self._needed(problem.required, lambda r: replace(smaller, required=r))
        culprits = (*required, *constraints)
        causes = tuple(filter(None, (culprit.cause for culprit in culprits)))
        conflict = CondaConflict(subject, tuple(self.channels.names), causes=causes)
        if cuda := self._cuda_needed_by(replace(smaller, required=required)):
            return replace(conflict, needs_cuda=cuda)
        if len(culprits) > 1:
            return conflict
        name = matchspec.parse(required[0].text).name
        versions = self.channels.versions(problem.target, name)
        series = re.search(r"\d+\.\d+(?=\.)", required[0].text)
        nearest = [v for v in versions if series and v.startswith(f"{series[0]}.")] or versions
        shortage = Shortage("no-version", nearest[-1]) if nearest else Shortage("no-package")
        return replace(conflict, package=name, shortage=shortage)

    def _needed(self, specs: _Specs, problem_with: Callable[[_Specs], CondaProblem]) -> _Specs:
        """Drop each spec without which the problem still has no solution."""
        if self.solve(problem_with(())) is None:
            return ()
        for spec in reversed(specs):
            rest = tuple(other for other in specs if other is not spec)
            if self.solve(problem_with(rest)) is None:
                specs = rest
        return specs

    def _solve_with(self, problem: CondaProblem, cuda: str) -> list[CondaPackage] | None:
        required = tuple(spec.text for spec in problem.required)
        constraints = tuple(sorted({spec.text for spec in problem.constraints}))
        cuda = cuda if problem.target.platform.linux or problem.target.platform.windows else ""
        return self._solve(problem.target, required, constraints, problem.release, cuda)

    def _solve_once(
        self, target: Target, required: _Texts, constraints: _Texts, release: str, cuda: str
    ) -> list[CondaPackage] | None:
        if not required:
            return []
        from_pip = [(name, release) for name in self._framework.conda_names if release]
        locked = self.previous.conda(target.platform.name)
        try:
            return self.channels.solve(target, required, constraints, from_pip, locked, cuda)
        except Unsolvable:
            return None
