"""The conda solve, remembered between stacks, and its failures cut down to what clashes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tfresolve.knowledge import stacks
from tfresolve.memo import Memo
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage
from tfresolve.model.target import Target
from tfresolve.resolve.kept import Kept
from tfresolve.resolve.needs import CondaNeed, CondaObstacle, Obstacle
from tfresolve.sources.conda.channels import Channels, Unsolvable


@dataclass(frozen=True)
class CondaProblem:
    target: Target
    needs: tuple[CondaNeed, ...]
    limits: tuple[CondaNeed, ...] = ()
    tensorflow: str = ""
    """The release that pip will supply to conda packages which depend on TensorFlow."""

    def plus(
        self, needs: Sequence[CondaNeed] = (), limits: Sequence[CondaNeed] = ()
    ) -> "CondaProblem":
        return replace(self, needs=(*self.needs, *needs), limits=(*self.limits, *limits))


class CondaSolver:
    def __init__(self, channels: Channels, kept: Kept) -> None:
        self._kept = kept
        self._channels = channels
        self._solve = Memo(self._solve_once)

    def solve(self, problem: CondaProblem) -> list[CondaPackage] | None:
        needs = tuple(need.text for need in problem.needs)
        limits = tuple(sorted({limit.text for limit in problem.limits}))
        return self._solve((problem.target, needs, limits, problem.tensorflow))

    def obstacle(self, problem: CondaProblem, subject: str) -> Obstacle:
        """The solver's own account runs to pages, so drop every need that isn't part of it."""
        for field in ("limits", "needs"):
            if self.solve(replace(problem, **{field: ()})) is None:  # type: ignore[arg-type]
                problem = replace(problem, **{field: ()})  # type: ignore[arg-type]
            for need in reversed(getattr(problem, field)):
                rest = tuple(other for other in getattr(problem, field) if other is not need)
                smaller = replace(problem, **{field: rest})  # type: ignore[arg-type]
                if self.solve(smaller) is None:
                    problem = smaller
        culprits = [*problem.needs, *problem.limits]
        channels = ", ".join(self._channels.names)
        return CondaObstacle(
            f"no conda packages fit {subject}",
            [*(need.why for need in culprits), self._conclusion(problem, channels)],
            knobs=[need.knob for need in culprits if need.knob],
        )

    def _conclusion(self, problem: CondaProblem, channels: str) -> str:
        where = f"{channels} for {problem.target.platform.name}"
        if len(problem.needs) + len(problem.limits) > 1:
            return f"there are no builds in {where} that go together like that"
        name = matchspec.parse(problem.needs[0].text).name
        versions = self._channels.versions(problem.target, name)
        if not versions:
            return f"there is no package called {name} in {where}"
        series = re.search(r"\d+\.\d+(?=\.)", problem.needs[0].text)
        nearest = [v for v in versions if series and v.startswith(f"{series[0]}.")] or versions
        return f"there is no such build that installs in {where}; it has {nearest[-1]}"

    def _solve_once(
        self, key: tuple[Target, tuple[str, ...], tuple[str, ...], str]
    ) -> list[CondaPackage] | None:
        target, needs, limits, tensorflow = key
        from_pip = [(name, tensorflow) for name in stacks.names().conda if tensorflow]
        kept = self._kept.conda(target.platform.name)
        try:
            return self._channels.solve(target, needs, limits, from_pip, kept) if needs else []
        except Unsolvable:
            return None
