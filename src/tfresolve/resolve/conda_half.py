"""What conda is asked for: Python, the user's packages, CUDA and the install tools."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from tfresolve.knowledge import names, tools
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage
from tfresolve.model.target import Target
from tfresolve.resolve.conda_solver import CondaProblem
from tfresolve.resolve.finder import Candidate
from tfresolve.resolve.needs import CondaNeed, Need
from tfresolve.resolve.preferences import Preferences
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.wishes import PYTHON


@dataclass(frozen=True)
class CondaHalf:
    packages: list[CondaPackage]
    bootstrap: bool
    """Whether its install tools were let off the limits, and so may give way to PyPI's."""

    @property
    def python(self) -> CondaPackage:
        return next(package for package in self.packages if package.name == PYTHON)

    @property
    def supplied(self) -> dict[str, Candidate]:
        pins = (pin for package in self.packages for pin in package.distributions.items())
        return {name: Candidate(name, _comparable(version)) for name, version in pins}

    def names_of(self, distribution: str) -> list[str]:
        return [p.name for p in self.packages if distribution in p.distributions]


def python_problem(scope: Scope, target: Target) -> CondaProblem:
    python = target.python_minor
    asked = [
        CondaNeed(matchspec.from_specifier(PYTHON, need.specifier), str(need), need.knob)
        for need in scope.wishes(target).on(PYTHON)
    ]
    needs = (*asked, CondaNeed(f"{PYTHON} {python}.*", f"the stack has Python {python}"))
    # Without this, a package may bring PyPy or a free-threaded build, which no wheel is for.
    cpython = CondaNeed(f"python_abi * *_{target.abi}", "TensorFlow's wheel is for CPython")
    return CondaProblem(target, needs, (cpython,))


def limit_for(need: Need, conda_names: Iterable[str]) -> Iterator[CondaNeed]:
    for name in conda_names:
        if need.specifier:
            yield CondaNeed(matchspec.from_specifier(name, need.specifier), str(need), need.knob)


def solve(
    scope: Scope,
    problem: CondaProblem,
    limits: Sequence[Need],
    preferences: Preferences,
) -> CondaHalf | None:
    """The first of ever more modest problems that solves."""
    installers = tools.install_tools()
    on_tools = [limit for limit in limits if limit.name in installers]
    problem = with_limits(problem, limits)
    new_tools = [
        CondaNeed(matchspec.from_specifier(n, r.specifier), "") for n, r in installers.items()
    ]
    ceilings = [
        Need(name, SpecifierSet(f"<={v.public}")) for name, v in preferences.ceilings().items()
    ]
    with_tools = problem.plus(new_tools, _translated(on_tools))
    for attempt, bootstrap in (
        (with_tools.plus(limits=_translated(ceilings)), False),
        (with_tools.plus(limits=_translated(c for c in ceilings if c.name in installers)), False),
        (with_tools, False),
        (problem.plus([CondaNeed("pip", "")]), True),
        (problem, True),
    ):
        if packages := _solve_as_of(scope, attempt):
            return CondaHalf(_restored(scope, attempt, packages, preferences.kept), bootstrap)
    return None


def _restored(
    scope: Scope, problem: CondaProblem, packages: list[CondaPackage], kept: Mapping[str, Version]
) -> list[CondaPackage]:
    """What comes over from pip's side keeps its version too, if nothing else pays for that."""
    earlier = {package.name for package in scope.kept.conda(problem.target.platform.name)}
    valued = earlier | {matchspec.parse(need.text).name for need in problem.needs}
    for package in sorted(packages, key=lambda package: package.name not in valued):
        for name in package.distributions.keys() & kept.keys():
            if package.name in earlier or _comparable(package.distributions[name]) == kept[name]:
                continue
            stricter = problem.plus(limits=[CondaNeed(f"{package.name} =={kept[name].public}", "")])
            others = {(p.name, p.version) for p in packages if p.name in valued - {package.name}}
            again = _solve_as_of(scope, stricter)
            if again and others <= {(p.name, p.version) for p in again}:
                problem, packages = stricter, again
    return packages


def with_limits(problem: CondaProblem, limits: Iterable[Need]) -> CondaProblem:
    """Less those on the install tools, which PyPI can make up for."""
    return problem.plus(
        limits=_translated(n for n in limits if n.name not in tools.install_tools())
    )


def _translated(limits: Iterable[Need]) -> list[CondaNeed]:
    return [limit for need in limits for limit in limit_for(need, names.conda_names(need.name))]


def _solve_as_of(scope: Scope, problem: CondaProblem) -> list[CondaPackage] | None:
    """A cut-off on builds would lose the interpreter, so limit Python packages' versions."""
    date, dated = scope.request.as_of, set(tools.install_tools())
    while (packages := scope.conda.solve(problem)) and date:
        undated = {package.name for package in packages if package.provides} - dated
        if not undated:
            break
        dated |= undated
        for name in sorted(undated):
            versions = scope.sources.channels.versions(problem.target, name, until=date)
            limit = f"{name} <={versions[-1]}" if versions else f"{name} <0a0"
            problem = problem.plus(limits=[CondaNeed(limit, f"{limit} as of {date}", "as_of")])
    return packages


def _comparable(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version("0")
