"""Ask conda for its half of an environment, within the limits that pip's half sets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import names, tools
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage
from tfresolve.model.target import Target
from tfresolve.model.versions import version_of
from tfresolve.resolve.conda.solver import CondaProblem, CondaSolver
from tfresolve.resolve.dependencies import (
    PYTHON,
    Candidate,
    CondaDependency,
    Dependency,
    Option,
    Role,
)
from tfresolve.resolve.previous import Preferences
from tfresolve.resolve.requirements import TargetRequirements


@dataclass(frozen=True)
class CondaSolution:
    packages: list[CondaPackage]
    has_old_tools: bool
    """Whether its install tools were let off the limits, and so may give way to PyPI's."""

    @property
    def python(self) -> CondaPackage:
        return next(package for package in self.packages if package.name == PYTHON)

    @property
    def supplied(self) -> dict[str, Candidate]:
        """The Python distributions in its packages, as pip's solver sees them."""
        pins = (pin for package in self.packages for pin in package.distributions.items())
        return {name: Candidate(name, _comparable(version)) for name, version in pins}

    def names_of(self, distribution: str) -> list[str]:
        return [p.name for p in self.packages if distribution in p.distributions]


def python_problem(requirements: TargetRequirements, target: Target) -> CondaProblem:
    """Return the problem that asks for nothing but the target's Python."""
    asked = [
        CondaDependency(matchspec.from_specifier(PYTHON, dependency.specifier), dependency)
        for dependency in requirements.on(PYTHON)
    ]
    of_stack = Dependency(PYTHON, origin=Role.STACK, written=f"Python {target.python_minor}")
    python = CondaDependency(f"{PYTHON} {target.python_minor}.*", of_stack)
    # Without this, a package may bring PyPy or a free-threaded build, which no wheel is for.
    abi = CondaDependency(f"python_abi * *_{target.abi}", Dependency(PYTHON, origin=Role.CPYTHON))
    return CondaProblem(target, (*asked, python), (abi,))


def as_constraints(dependency: Dependency, conda_names: Iterable[str]) -> list[CondaDependency]:
    """Translate a pip dependency into limits on the conda packages that could supply it."""
    limited = conda_names if dependency.specifier else ()
    texts = (matchspec.from_specifier(name, dependency.specifier) for name in limited)
    return [CondaDependency(text, dependency) for text in texts]


def within(problem: CondaProblem, limits: Iterable[Dependency]) -> CondaProblem:
    """Add pip's limits to a problem, but for those on the install tools, which PyPI can supply."""
    others = (limit for limit in limits if limit.name not in tools.install_tools())
    return problem.plus(constraints=_translated(others))


def solve(
    solver: CondaSolver,
    problem: CondaProblem,
    limits: Sequence[Dependency],
    preferences: Preferences,
) -> CondaSolution | None:
    """Solve with proven versions and recent install tools, and failing that, with ever less."""
    installers = tools.install_tools()
    problem = within(problem, limits)
    with_tools = problem.plus(
        [CondaDependency(matchspec.from_specifier(n, r.specifier)) for n, r in installers.items()],
        _translated(limit for limit in limits if limit.name in installers),
    )
    proven = [
        Dependency(name, SpecifierSet(f"<={version.public}"))
        for name, version in preferences.upper_bounds().items()
    ]
    proven_tools = [limit for limit in proven if limit.name in installers]
    for attempt, has_old_tools in (
        (with_tools.plus(constraints=_translated(proven)), False),
        (with_tools.plus(constraints=_translated(proven_tools)), False),
        (with_tools, False),
        (problem.plus([CondaDependency("pip")]), True),
        (problem, True),
    ):
        if packages := solver.solve(as_of_its_day(solver, attempt)):
            packages = _with_locked_versions(solver, attempt, packages, preferences.locked)
            return CondaSolution(packages, has_old_tools)
    return None


def _with_locked_versions(
    solver: CondaSolver,
    problem: CondaProblem,
    packages: list[CondaPackage],
    locked: Mapping[str, Version],
) -> list[CondaPackage]:
    """Let a package that moves from pip to conda keep its version, if no other must move for it."""
    before = {package.name for package in solver.previous.conda(problem.target.platform.name)}
    important = before | {matchspec.parse(spec.text).name for spec in problem.required}
    for package in sorted(packages, key=lambda package: package.name not in important):
        for name in package.distributions.keys() & locked.keys():
            if package.name in before or _comparable(package.distributions[name]) == locked[name]:
                continue
            pin = CondaDependency(f"{package.name} =={locked[name].public}")
            stricter = problem.plus(constraints=[pin])
            others = {(p.name, p.version) for p in packages if p.name in important - {package.name}}
            again = solver.solve(as_of_its_day(solver, stricter))
            if again and others <= {(p.name, p.version) for p in again}:
                problem, packages = stricter, again
    return packages


def _translated(limits: Iterable[Dependency]) -> list[CondaDependency]:
    return [spec for d in limits for spec in as_constraints(d, names.conda_names(d.name))]


def as_of_its_day(solver: CondaSolver, problem: CondaProblem) -> CondaProblem:
    """Limit Python packages to the versions of the day. A cut-off on builds would lose Python."""
    date, dated = problem.as_of, {*tools.install_tools(), *problem.undated}
    while date and (packages := solver.solve(problem)):
        undated = {package.name for package in packages if package.provides} - dated
        if not undated:
            break
        dated |= undated
        for name in sorted(undated):
            versions = solver.channels.versions(problem.target, name, until=date)
            limit = f"{name} <={versions[-1]}" if versions else f"{name} <0a0"
            written = limit if versions else f"no {name}"
            cause = Dependency(name, origin=Option.AS_OF, written=written)
            problem = problem.plus(constraints=[CondaDependency(limit, cause)])
    return problem


def _comparable(version: str) -> Version:
    return version_of(version) or Version("0")
