"""Chosen candidates as locked packages, with the tools that build the sdists among them."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from tfresolve.knowledge import tools
from tfresolve.packages import CondaPackage, PipPackage
from tfresolve.resolve import explain, pip_solver
from tfresolve.resolve.attempt import Solution
from tfresolve.resolve.catalog import Catalog
from tfresolve.resolve.finder import Finder
from tfresolve.resolve.limits import Limits
from tfresolve.resolve.needs import TENSORFLOW, need_of
from tfresolve.resolve.pip_solver import Chosen, Clash
from tfresolve.resolve.wishes import NO_WISHES
from tfresolve.sources import lenient
from tfresolve.sources.metadata import Metadata
from tfresolve.versions import has_ceiling


def pip_packages(
    solution: Solution, distribution: str
) -> tuple[list[PipPackage], list[PipPackage]]:
    """The environment's packages and the build tools, each sorted."""
    finder = solution.catalog.finder
    packages = []
    all_tools: set[PipPackage] = set()
    for name, chosen in solution.pip.items():
        if chosen.candidate.file is None:
            continue
        package = _package(chosen, finder)
        if not package.is_wheel:
            own_tools = build_tools(
                finder.metadata(chosen.candidate), f"{name} {package.version}", finder
            )
            all_tools.update(own_tools)
            package = replace(package, built_with=tuple(tool.file for tool in own_tools))
        if name == TENSORFLOW:
            packages.append(replace(package, name=distribution))
        else:
            packages.append(replace(package, held_by=tuple(_held_by(chosen, solution.catalog))))
    return sorted(packages, key=lambda p: p.name), sorted(all_tools, key=lambda p: p.file)


def conda_packages(solution: Solution) -> Iterator[CondaPackage]:
    """With the ceilings that pip's side set on them."""
    for package in solution.conda.packages:
        needs = [
            need
            for name in (pin.partition("==")[0] for pin in package.provides)
            for need in (
                *(solution.pip[name].needs if name in solution.pip else ()),
                *solution.catalog.limits.on(name),
            )
        ]
        ceilings = {str(need) for need in needs if has_ceiling(need.specifier)}
        yield replace(package, held_by=tuple(sorted(ceilings)))


def _package(chosen: Chosen, finder: Finder) -> PipPackage:
    candidate = chosen.candidate
    assert candidate.file
    metadata = finder.metadata(candidate)
    requires = {
        str(requirement)
        for requirement in filter(None, map(lenient.requirement, metadata.requires))
        if "extra" not in str(requirement.marker)
        or any(finder.target.holds(requirement.marker, extra) for extra in ("", *chosen.extras))
    }
    url = finder.sources.index.project(candidate.name).url
    return PipPackage(
        name=candidate.name,
        version=str(candidate.version),
        index=candidate.index,
        url=url,
        file=candidate.file.name,
        sha256="" if url.startswith("git+") else finder.sources.metadata.sha256(candidate.file),
        requires_python=str(lenient.specifier(metadata.requires_python)),
        extras=tuple(sorted(chosen.extras)),
        requires=tuple(sorted(requires, key=canonicalize_name)),
    )


def _held_by(chosen: Chosen, catalog: Catalog) -> list[str]:
    """What rules out the next release. It names no release, so a new one changes no lock."""
    name, version = chosen.candidate.name, chosen.candidate.version
    later = [v for v in catalog.finder.matching(name, []) if v > version]
    needs = (*chosen.needs, *catalog.limits.on(name))
    for successor in reversed(later):
        if against := {str(n) for n in needs if not n.specifier.contains(successor, True)}:
            return sorted(against)
        if version in catalog.proven.get(name, ()):
            return ["it is the newest version proven with this TensorFlow and Python"]
        pick = catalog.finder.pick(name, successor)
        if pick == "was yanked":
            continue
        if isinstance(pick, str):
            return [f"the next release {pick}"]
        if not pick.is_wheel:
            return ["the next release has no wheel for this Python and platform"]
        if catalog.proven.get(name) and successor > max(catalog.proven[name]):
            return ["later releases aren't proven with this TensorFlow"]
        return [f"the next release {catalog.finder.flaw(pick) or 'clashes with other packages'}"]
    return []


def build_tools(metadata: Metadata, sdist: str, finder: Finder) -> list[PipPackage]:
    legacy = [] if metadata.has_build_system else tools.legacy_build_tools()
    who = f"building {sdist} needs"
    roots = [
        need_of(requirement, who)
        for requirement in filter(
            None, map(lenient.requirement, [*metadata.build_requires, *legacy])
        )
        if finder.target.holds(requirement.marker)
    ]
    # Before 70.1 setuptools builds no wheel without `wheel`, and leaves it to the installer to ask.
    roots += [need_of(tools.install_tools()["wheel"], who)]
    wheels = Finder(finder.sources, finder.target, wheels_only=True)
    catalog = Catalog(wheels, Limits(NO_WISHES, finder.target, None), roots)
    try:
        solved = pip_solver.solve(roots, catalog)
    except Clash as clash:
        raise explain.obstacle_of(clash, catalog, f"the build of {sdist}") from None
    return [_package(chosen, wheels) for chosen in solved.values()]
