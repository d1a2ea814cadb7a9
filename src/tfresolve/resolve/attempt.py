"""Solving the rest around one stack: conda first, then pip, and conda again if it blocks pip."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from tfresolve.knowledge import bounds, cleanup, stacks, tools
from tfresolve.model.request import Spec
from tfresolve.model.target import Target
from tfresolve.model.versions import has_ceiling, is_pin, overlap
from tfresolve.resolve import conda_half, explain, settle, supply
from tfresolve.resolve.catalog import Catalog
from tfresolve.resolve.conda_half import CondaHalf
from tfresolve.resolve.conda_solver import CondaProblem
from tfresolve.resolve.finder import Candidate
from tfresolve.resolve.limits import Limits
from tfresolve.resolve.needs import TENSORFLOW, CondaNeed, Need, Obstacle, knobs_of, need_of
from tfresolve.resolve.pip_solver import Chosen, Clash, Patience
from tfresolve.resolve.preferences import Preferences
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.stacks import Stack
from tfresolve.resolve.supply import Supply

CONDA_ROUNDS = 8


@dataclass(frozen=True)
class Solution:
    conda: CondaHalf
    pip: dict[str, Chosen]
    """Also what conda supplies and pip needs; those have no file."""
    catalog: Catalog
    for_gpu: tuple[Need, ...]
    supply: Supply | None

    @property
    def versions(self) -> dict[str, str]:
        """By conda's names and by pip's."""
        from_conda = {package.name: package.version for package in self.conda.packages}
        return from_conda | {name: str(c.candidate.version) for name, c in self.pip.items()}

    @property
    def to_compile(self) -> list[Candidate]:
        return [chosen.candidate for chosen in self.pip.values() if chosen.candidate.needs_compiler]

    @property
    def newly_to_compile(self) -> list[Candidate]:
        return [c for c in self.to_compile if not self.catalog.finder.is_kept(c)]


class Attempt:
    """With no stack, it shows whether the rest of the request works whatever the TensorFlow."""

    def __init__(
        self,
        scope: Scope,
        target: Target,
        stack: Stack | None,
        lenient: bool,
        unpaired: Collection[str] = (),
    ) -> None:
        self._scope = scope
        self._target = target
        self._stack = stack
        self._lenient = lenient
        self._subject = str(stack or f"Python {target.python_minor} on {target.platform.name}")
        self._wishes = wishes = scope.wishes(target)
        self._limits = Limits(wishes, target, stack.release if stack else None, unpaired)
        self._preferences = self._preferred()
        self._tensorflow = {TENSORFLOW: replace(stack.wheel, name=TENSORFLOW)} if stack else {}
        self._roots = [self._limits.overridden(need) for need in (*wishes.pip, *self._own_roots())]
        # Until conda has answered: good enough for reading ahead and for plain contradictions.
        self._draft = Catalog(
            scope.finder(target), self._limits, self._roots, self._tensorflow, self._preferences
        )

    def check(self, thorough: bool) -> None:
        """The quick ways to fail, which spare most stacks a solve."""
        for need in () if self._lenient else self._wishes.obsolete:
            if is_pin(need.specifier) and cleanup.tells_the_python(need.name):
                message = f"{need.text} is for a Python before {self._target.python_minor}"
                raise Obstacle(message, soft=True)
        for need in self._wishes.pip:
            self._check_wheel(self._limits.overridden(need))
        # Companions first: they rule out most releases, with no need to read a wheel.
        self._check_contradictions([n for n in self._roots if self._limits.is_paired(n.name)])
        if thorough:
            self._check_dependencies()
        self._check_contradictions([*self._roots, *self._of_tensorflow()])

    def _check_dependencies(self) -> None:
        """Also quick, once a failure has put the requested packages' metadata at hand."""
        if not self._stack:
            return
        # First without reading TensorFlow's wheel.
        unread = {TENSORFLOW: Candidate(TENSORFLOW, self._stack.release)}
        for catalog in (
            Catalog(self._draft.finder, self._limits, self._roots, unread),
            self._draft,
        ):
            for root in self._roots:
                if root.knob and root.name != TENSORFLOW and (needs := catalog.contradiction(root)):
                    raise explain.unmet(needs, catalog, self._subject)

    def solve(self, patience: Patience) -> Solution:
        self._draft.read_ahead(self._roots)
        self._fetch_likely_pages()
        stack = self._stack
        cuda = supply.choose(self._scope, stack, stack.build) if stack and stack.build else None
        for_gpu = tuple(map(self._limits.overridden, cuda.wheels if cuda else self._plugin()))
        self._draft.read_ahead(for_gpu)
        problem = conda_half.python_problem(self._scope, self._target)
        problem = replace(problem, tensorflow=str(stack.release) if stack else "")
        problem = problem.plus([*self._wishes.conda, *(cuda.conda if cuda else ())])
        while True:
            roots = [self._limits.overridden(need) for need in (*self._roots, *for_gpu)]
            conda, pip, catalog = self._negotiate(problem, roots, patience)
            if not self._merge_rivals(pip.keys(), conda.supplied.keys()):
                return Solution(conda, pip, catalog, for_gpu, cuda)

    def _fetch_likely_pages(self) -> None:
        """All at once, where reading ahead would find them a round trip for each level later."""
        sources, kept = self._scope.sources, self._scope.kept.pip(self._target.platform.name)
        for name in [package.name for package in kept] or self._preferences.proven:
            if self._scope.gpu or not name.startswith("nvidia-"):
                sources.ahead(sources.index.project, name)

    def _preferred(self) -> Preferences:
        release = self._stack.release if self._stack else None
        proven = (
            bounds.proven_versions(release) if release and not self._scope.request.as_of else {}
        )
        usual = self._scope.kept.preferences(self._target.platform.name, release, proven)
        near = {
            need.name: frozenset([Version(need.knob.near)])
            for need in (*self._wishes.pip, *self._wishes.limits)
            if isinstance(need.knob, Spec) and need.knob.near
        }
        return replace(usual, proven={**usual.proven, **near})

    def _merge_rivals(self, from_pip: Collection[str], from_conda: Collection[str]) -> bool:
        """Where two distributions would write one module, let one stand for both from now on."""
        for family in map(cleanup.family_of, from_pip):
            rivals = [name for name in family if name in from_pip or name in from_conda]
            if len(rivals) > 1:
                provider = next((n for n in rivals if n in from_conda), cleanup.fullest(rivals))
                merged = self._limits.providers | dict.fromkeys(family, provider)
                if merged != self._limits.providers:
                    self._limits.providers = merged
                    return True
        return False

    def _negotiate(
        self, problem: CondaProblem, roots: Sequence[Need], patience: Patience
    ) -> tuple[CondaHalf, dict[str, Chosen], Catalog]:
        limits = [*self._limits.standing(), *roots, *self._of_tensorflow()]
        conda = conda_half.solve(self._scope, problem, limits, self._preferences)
        if conda is None:
            raise self._scope.conda.obstacle(conda_half.with_limits(problem, limits), self._subject)
        solved = None
        obstacles: list[Obstacle] = []
        tried: set[str] = set()
        for _ in range(CONDA_ROUNDS):
            catalog = self._catalog(conda, roots)
            try:
                solved = conda, settle.solve(roots, catalog, self._preferences, patience), catalog
            except Clash as clash:
                obstacles.append(explain.obstacle_of(clash, catalog, self._subject))
            # Also after a success: pip may have gone back years to fit conda's choice.
            for need, lesson in _lessons(conda, catalog, tried):
                wiser = problem.plus(limits=lesson)
                if again := conda_half.solve(
                    self._scope, wiser, [*limits, need], self._preferences
                ):
                    conda, problem, limits = again, wiser, [*limits, need]
                    break
            else:
                break
        if solved is None:
            raise obstacles[0]
        return solved

    def _catalog(self, conda: CondaHalf, roots: Sequence[Need]) -> Catalog:
        target = replace(self._target, python=Version(conda.python.version))
        return Catalog(
            self._scope.finder(target),
            self._limits,
            roots,
            conda.supplied | self._tensorflow,
            self._preferences,
            replaceable=tools.install_tools() if conda.bootstrap else (),
        )

    def _own_roots(self) -> Iterator[Need]:
        if self._stack:
            extra = stacks.names().cuda_extra  # The supplier sees to that one.
            asked = self._wishes.on(TENSORFLOW) or [Need(TENSORFLOW, who="the stack has")]
            yield from (replace(need, extras=need.extras - {extra}) for need in asked)
        yield from (need_of(r, "installing needs") for r in tools.install_tools().values())

    def _plugin(self) -> list[Need]:
        plugin = stacks.platform_facts(self._target.platform.name).gpu_plugin
        return [Need(plugin, who="the GPU needs")] if plugin and self._scope.gpu else []

    def _of_tensorflow(self) -> list[Need]:
        return [
            need for wheel in self._tensorflow.values() for need in self._draft.declared(wheel, "")
        ]

    def _check_contradictions(self, needs: Sequence[Need]) -> None:
        by_name: dict[str, list[Need]] = {}
        for need in needs:
            by_name.setdefault(need.name, []).append(need)
        for name, group in by_name.items():
            if not overlap(*(need.specifier for need in (*group, *self._limits.on(name)))):
                raise explain.unmet(group, self._draft, self._subject)

    def _check_wheel(self, need: Need) -> None:
        """A pinned version keeps to the Pythons that it has wheels for, while any stack has one."""
        if self._lenient or not has_ceiling(need.specifier):
            return
        finder = self._draft.finder
        best = next(finder.ranked(need.name, [need.specifier]), None)
        if best and best.needs_compiler and finder.has_wheel_for_another_python(best):
            raise Obstacle(
                f"{need.name} {best.version} has no wheel for Python {self._target.python_minor} "
                f"on {self._target.platform.name}",
                [str(need)],
                knobs=knobs_of([need]),
                soft=True,
            )


def _lessons(
    conda: CondaHalf, catalog: Catalog, tried: set[str]
) -> Iterator[tuple[Need, list[CondaNeed]]]:
    """pip's needs that conda's choice didn't meet, as limits for conda. Each is offered once."""
    supplied = conda.supplied
    standing = [limit for name in supplied for limit in catalog.limits.on(name)]
    for need in (*catalog.roots, *standing, *catalog.met):
        given = supplied.get(need.name)
        if not given or need.specifier.contains(given.version, prereleases=True):
            continue
        key = f"{need.name}{need.specifier}"
        is_tool = need.name in tools.install_tools()
        if key not in tried and len(tried) < 4 * CONDA_ROUNDS and not (is_tool and conda.bootstrap):
            tried.add(key)
            yield (
                need,
                [] if is_tool else list(conda_half.limit_for(need, conda.names_of(need.name))),
            )
