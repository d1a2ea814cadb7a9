"""Solve the packages around one stack: conda first, then pip, and conda again if it blocks pip."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from tfresolve.knowledge import cleanup, hardware, names, suppliers, tools
from tfresolve.model.specs import Spec
from tfresolve.model.target import Target
from tfresolve.model.versions import has_upper_bound, is_pin, overlap
from tfresolve.resolve.conda import bridge
from tfresolve.resolve.conda.bridge import CondaSolution
from tfresolve.resolve.conda.solver import CondaProblem
from tfresolve.resolve.conflicts import (
    Conflict,
    NeedsCompiler,
    NoChannelBuild,
    ObsoleteBackport,
    Subject,
)
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import Candidate, CondaDependency, Dependency, Role
from tfresolve.resolve.pip import clashes, diagnosis
from tfresolve.resolve.pip.clashes import ProvingSource
from tfresolve.resolve.pip.constraints import Constraints
from tfresolve.resolve.pip.minimize import solve_with_fewest_changes
from tfresolve.resolve.pip.solver import BacktrackBudget, DeadEnds
from tfresolve.resolve.pip.source import CandidateSource
from tfresolve.resolve.previous import Preferences
from tfresolve.resolve.solution import CudaSupply, Resolution, Stack
from tfresolve.sources.gateway import LikelyFile

CONDA_ROUNDS = 8


class Problem:
    """The request on one target, around one stack.

    With no stack, it shows whether the rest of the request works whatever the framework's release.
    """

    def __init__(
        self,
        context: Context,
        target: Target,
        stack: Stack | None = None,
        unpaired: Collection[str] = (),
    ) -> None:
        self._context = context
        self._target = target
        self._name = name = context.framework.name
        wheel, others = (stack.wheel, stack.others) if stack else (None, ())
        self._release = release = wheel.version if wheel else None
        self._subject = Subject(target, release)
        self._asked = context.requirements(target)
        unpaired = {*unpaired, *context.lost_companions(target)}
        self._constraints = Constraints(self._asked, target, context.framework, release, unpaired)
        for other in others:
            for_gpu = {version: usable.dependencies for version, usable in other.builds.items()}
            self._constraints.add_framework(other.limit, for_gpu)
        self._from_channel = stack.from_channel if stack else ()
        self._preferences = self._preferred_versions(stack)
        self._fixed = {name: replace(wheel, name=name)} if wheel else {}
        self._roots = self._overridden(*self._asked.pip, *self._own_roots())
        # Until conda has answered, this one serves for prefetching and for plain contradictions.
        self._draft = CandidateSource(
            context.finder(target), self._constraints, self._roots, self._fixed, self._preferences
        )

    def signs_of_another_python(self) -> Iterator[Conflict]:
        """Yield the soft conflicts by which a pin shows that it is meant for another Python."""
        for backport in self._asked.obsolete:
            if is_pin(backport.specifier) and cleanup.dates_the_python(backport.name):
                yield ObsoleteBackport(backport, self._target)
        finder = self._draft.finder
        for pin in self._overridden(*self._asked.pip):
            ranked = finder.ranked(pin.name, [pin.specifier])
            best = next(ranked, None) if has_upper_bound(pin.specifier) else None
            if best and best.needs_compiler and finder.has_wheel_for_another_python(best):
                yield NeedsCompiler(pin.name, best.version, self._target, causes=(pin,))

    def suits_the_pins(self) -> bool:
        """Return whether each pinned package has a file for this Python that needs no compiler."""
        pins = (pin for pin in self._overridden(*self._asked.pip) if has_upper_bound(pin.specifier))
        best = (next(self._draft.finder.ranked(pin.name, [pin.specifier]), None) for pin in pins)
        return all(candidate and not candidate.needs_compiler for candidate in best)

    def known_clashes(self) -> Iterator[Conflict]:
        """Yield the clashes that an earlier solve has proved, and that hold here too."""
        for clash, conflict in self._context.clashes.items():
            if clashes.holds(clash, self._draft):
                yield replace(conflict, subject=self._subject)

    def contradictions(self, read_metadata: bool) -> Iterator[Conflict]:
        """Yield the conflicts that show without a solve, the cheapest first.

        With `read_metadata`, also compare the requested packages' own dependencies with the stack.
        That is quick only after a failed solve, which leaves their metadata in the cache.
        """
        yield from self.known_clashes()
        # Companions first: they rule out most releases, with no need to read a wheel.
        paired = {limit.name for limit in self._constraints if limit.is_pairing}
        yield from self._disjoint([root for root in self._roots if root.name in paired])
        if read_metadata and self._release:
            unread = {self._name: Candidate(self._name, self._release)}
            no_wheel = CandidateSource(self._draft.finder, self._constraints, self._roots, unread)
            asked = [root for root in self._roots if root.request_part and root.name != self._name]
            for source in (no_wheel, self._draft):
                for among in filter(None, map(source.lookahead.contradiction, asked)):
                    yield diagnosis.conflict_among(among, source, self._subject)
        yield from self._disjoint([*self._roots, *self._of_framework()])

    def prefetch(self) -> None:
        """Start on the pages that will likely be needed, all at once and not level by level."""
        context = self._context
        self._draft.prefetch(self._roots)
        locked = context.previous.pip(self._target.platform.name)
        for name in [package.name for package in locked] or self._preferences.proven:
            if context.gpu or not suppliers.is_nvidia_wheel(name):
                self._draft.finder.prefetch(name)

    def solve(
        self,
        cuda: CudaSupply | None,
        budget: BacktrackBudget,
        compilers: Sequence[CondaDependency] = (),
    ) -> Resolution | Conflict:
        for_gpu = self._overridden(*(cuda.wheels if cuda else self._plugin()))
        self._draft.prefetch(for_gpu)
        problem = bridge.python_problem(self._asked, self._target)
        release, as_of = str(self._release or ""), self._context.request.as_of
        chosen = (name for build in self._from_channel for name in build.available)
        undated = tuple(conda for name in chosen for conda in names.conda_names(name))
        problem = replace(problem, release=release, as_of=as_of, undated=undated)
        problem = problem.plus([*self._asked.conda, *(cuda.conda if cuda else ()), *compilers])
        problem = problem.plus([spec for build in self._from_channel for spec in build.required])
        while True:
            result = self._solve_with_extensions(problem, for_gpu, budget)
            if isinstance(result, Conflict):
                return result
            if not self._constraints.merge_variants(result.pip, result.conda.supplied):
                return result

    def _solve_with_extensions(
        self, problem: CondaProblem, for_gpu: tuple[Dependency, ...], budget: BacktrackBudget
    ) -> Resolution | Conflict:
        """Solve, and take from a framework's channel what is compiled against the framework."""
        result = self._solve_both_halves(problem, for_gpu, budget)
        for build in self._from_channel:
            for name in dict.fromkeys([*build.framework.companions, *build.available]):
                if isinstance(result, Conflict):
                    return result
                if not (pin := result.pip.get(name)) or not build.links(pin, result.source):
                    continue
                if not (spec := build.available.get(name)):
                    conflict = NoChannelBuild(name, build.release, self._target)
                    further = build.framework if build.framework.name != self._name else None
                    return replace(conflict, causes=pin.required_by, framework=further)
                larger = problem.plus([spec])
                is_needed = name in build.framework.companions  # The others can be compiled.
                if is_needed or self._context.conda.solve(larger):
                    again = self._solve_both_halves(larger, for_gpu, budget)
                    if is_needed or isinstance(again, Resolution):
                        problem, result = larger, again
        return result

    def _solve_both_halves(
        self, problem: CondaProblem, for_gpu: tuple[Dependency, ...], budget: BacktrackBudget
    ) -> Resolution | Conflict:
        solver, roots = self._context.conda, self._overridden(*self._roots, *for_gpu)
        limits = [*self._constraints, *roots, *self._of_framework()]
        conda = bridge.solve(solver, problem, limits, self._preferences)
        if conda is None:
            dated = bridge.as_of_its_day(solver, bridge.within(problem, limits))
            return solver.conflict_in(dated, self._subject)
        self._context.sources.on_likely_files(self._target, self._largest_files(conda))
        solved: list[Resolution] = []
        conflicts: list[Conflict] = []
        tried: set[str] = set()
        for _ in range(CONDA_ROUNDS):
            source = self._source_around(conda, roots)
            pins = solve_with_fewest_changes(roots, source, self._preferences, budget)
            if isinstance(pins, DeadEnds):
                conflicts.append(conflict := diagnosis.conflict_in(pins, source, self._subject))
                if source.clash:
                    self._context.clashes[source.clash] = conflict
            else:
                solved.append(Resolution(conda, pins, source, for_gpu))
            # Also after a success: pip may have gone back years to fit conda's choice.
            for unmet, constraints in _unmet_by_conda(conda, source, tried):
                stricter = problem.plus(constraints=constraints)
                if again := bridge.solve(solver, stricter, [*limits, unmet], self._preferences):
                    conda, problem, limits = again, stricter, [*limits, unmet]
                    break
            else:
                break
        return solved[-1] if solved else conflicts[0]

    def _largest_files(self, conda: CondaSolution) -> Iterator[LikelyFile]:
        context = self._context
        if any(one.channel and not context.uses_gpu(one) for one in context.frameworks):
            return  # A second solve may take the channel's build for the CPU, and another Python.
        for file in filter(None, (wheel.file for wheel in self._fixed.values())):
            yield LikelyFile(file.name, file.sha256, file.url)
        python = conda.python
        yield LikelyFile(python.file, python.sha256, context.sources.url_of(python))

    def _source_around(self, conda: CondaSolution, roots: Sequence[Dependency]) -> ProvingSource:
        target = replace(self._target, python=Version(conda.python.version))
        return ProvingSource(
            self._context.finder(target),
            self._constraints,
            roots,
            conda.supplied | self._fixed,
            self._preferences,
            replaceable=tools.install_tools() if conda.has_old_tools else (),
        )

    def _preferred_versions(self, stack: Stack | None) -> Preferences:
        context, release = self._context, self._release
        has_proven = release and not context.request.as_of
        proven = context.framework.proven_versions(release) if release and has_proven else {}
        usual = context.previous.preferences(self._target.platform.name, release, proven)
        near = {
            dependency.name: frozenset([Version(dependency.origin.near)])
            for dependency in (*self._asked.pip, *self._asked.constraints)
            if isinstance(dependency.origin, Spec) and dependency.origin.near
        }
        drops_gpus = {}
        if stack and stack.gpu and not context.request.hardware.compute_capability:
            build = stack.gpu.build
            cudnn = suppliers.cudnn_wheel(build.cuda)
            first = hardware.first_cudnn_for_fewer_gpus(build, self._target.platform)
            drops_gpus = {cudnn: first} if first and cudnn not in usual.upgrade else {}
        return replace(usual, proven={**usual.proven, **near}, drops_gpus=drops_gpus)

    def _own_roots(self) -> Iterator[Dependency]:
        if self._release:
            yield from self._asked.on(self._name) or [Dependency(self._name, origin=Role.STACK)]
        yield from (Dependency.of(tool, Role.INSTALLER) for tool in tools.install_tools().values())

    def _overridden(self, *dependencies: Dependency) -> tuple[Dependency, ...]:
        return tuple(map(self._constraints.overridden, dependencies))

    def _plugin(self) -> list[Dependency]:
        framework = self._context.framework
        plugin = framework.facts_for(self._target.platform.name).gpu_plugin
        is_wanted = plugin and self._context.uses_gpu(framework)
        return [Dependency(plugin, origin=Role.GPU)] if is_wanted else []

    def _of_framework(self) -> list[Dependency]:
        return [d for wheel in self._fixed.values() for d in self._draft.declared(wheel)]

    def _disjoint(self, dependencies: Sequence[Dependency]) -> Iterator[Conflict]:
        by_name: dict[str, list[Dependency]] = {}
        for dependency in dependencies:
            by_name.setdefault(dependency.name, []).append(dependency)
        for name, group in by_name.items():
            if not overlap(*(limit.specifier for limit in (*group, *self._constraints.on(name)))):
                yield diagnosis.conflict_among(group, self._draft, self._subject)


def _unmet_by_conda(
    conda: CondaSolution, source: CandidateSource, tried: set[str]
) -> Iterator[tuple[Dependency, list[CondaDependency]]]:
    """Yield each pip dependency that conda's choice doesn't meet, once, with its conda form."""
    supplied = conda.supplied
    constraints = [limit for name in supplied for limit in source.constraints.on(name)]
    for dependency in (*source.roots, *constraints, *source.seen):
        name, key = dependency.name, f"{dependency.name}{dependency.specifier}"
        if name not in supplied or dependency.allows(supplied[name].version) or key in tried:
            continue
        is_tool = name in tools.install_tools()
        if len(tried) < 4 * CONDA_ROUNDS and not (is_tool and conda.has_old_tools):
            tried.add(key)
            yield (
                dependency,
                bridge.as_constraints(dependency, [] if is_tool else conda.names_of(name)),
            )
