"""Chosen candidates as locked packages, with the tools that build the sdists among them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.knowledge.tools import install_tools, legacy_build_tools
from tfresolve.model.packages import CondaPackage, PipPackage
from tfresolve.model.versions import has_ceiling
from tfresolve.parsers import lenient
from tfresolve.resolve import explain, pip_solver
from tfresolve.resolve.attempt import Solution
from tfresolve.resolve.catalog import Catalog
from tfresolve.resolve.finder import Finder
from tfresolve.resolve.kept import KEPT, Kept
from tfresolve.resolve.limits import Limits
from tfresolve.resolve.needs import TENSORFLOW, need_of
from tfresolve.resolve.pip_solver import Chosen, Clash
from tfresolve.resolve.preferences import Preferences
from tfresolve.resolve.wishes import NO_WISHES
from tfresolve.sources.metadata import Metadata

BuildTools = Mapping[str, Sequence[PipPackage]]
"""By the name of the sdist that they build."""


def tools_for_sdists(solution: Solution, kept: Kept) -> BuildTools:
    """Raises the obstacle if one of them can't be built."""
    finder = solution.catalog.finder
    sdists = (
        c.candidate for c in solution.pip.values() if c.candidate.file and not c.candidate.is_wheel
    )
    return {
        sdist.name: build_tools(
            finder.metadata(sdist),
            f"{sdist.name} {sdist.version}",
            finder,
            kept.build_tools(finder.target.platform.name, sdist.name),
        )
        for sdist in sdists
    }


def pip_packages(solution: Solution, distribution: str, tools: BuildTools) -> Iterator[PipPackage]:
    for name, chosen in solution.pip.items():
        if chosen.candidate.file is None:
            continue
        package = _package(chosen, solution.catalog.finder)
        if name == TENSORFLOW:
            yield replace(package, name=distribution)
        else:
            yield replace(
                package,
                built_with=tuple(tool.file for tool in tools.get(name, ())),
                held_by=tuple(_held_by(chosen, solution.catalog)),
            )


def conda_packages(solution: Solution) -> Iterator[CondaPackage]:
    """With the ceilings that pip's side set on them."""
    for package in solution.conda.packages:
        needs = [
            need
            for name in package.distributions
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
    project = finder.sources.index.project(candidate.name)
    return PipPackage(
        name=candidate.name,
        version=str(candidate.version),
        index=candidate.index,
        url=project.url,
        revision=project.revision,
        file=candidate.file.name,
        sha256=""
        if project.url.startswith("git+")
        else finder.sources.metadata.sha256(candidate.file),
        requires_python=str(lenient.specifier(metadata.requires_python)),
        extras=tuple(sorted(chosen.extras)),
        requires=tuple(sorted(requires, key=canonicalize_name)),
    )


def _held_by(chosen: Chosen, catalog: Catalog) -> list[str]:
    """What rules out the next release. It names no release, so a new one changes no lock."""
    name, version = chosen.candidate.name, chosen.candidate.version
    later = [v for v in catalog.finder.matching(name, []) if v > version]
    needs = (*chosen.needs, *catalog.limits.on(name))
    proven = catalog.preferences.proven.get(name, frozenset())
    for successor in reversed(later):
        if against := {str(n) for n in needs if not n.specifier.contains(successor, True)}:
            return sorted(against)
        if version in proven:
            return ["it is the newest version proven with this TensorFlow and Python"]
        pick = catalog.finder.pick(name, successor)
        if pick == "was yanked":
            continue
        if isinstance(pick, str):
            return [f"the next release {pick}"]
        if not pick.is_wheel:
            return ["the next release has no wheel for this Python and platform"]
        if proven and successor > max(proven):
            return ["later releases aren't proven with this TensorFlow"]
        if catalog.preferences.kept.get(name) == version:
            return [KEPT]
        return [f"the next release {catalog.finder.flaw(pick) or 'clashes with other packages'}"]
    return []


def build_tools(
    metadata: Metadata, sdist: str, finder: Finder, kept: Sequence[PipPackage] = ()
) -> list[PipPackage]:
    legacy = [] if metadata.has_build_system else legacy_build_tools()
    who = f"building {sdist} needs"
    roots = [
        need_of(requirement, who)
        for requirement in filter(
            None, map(lenient.requirement, [*metadata.build_requires, *legacy])
        )
        if finder.target.holds(requirement.marker)
    ]
    # Before 70.1 setuptools builds no wheel without `wheel`, and leaves it to the installer to ask.
    roots += [need_of(install_tools()["wheel"], who)]
    wheels = Finder(finder.sources, finder.target, kept=kept, wheels_only=True)
    preferences = Preferences(kept={tool.name: Version(tool.version) for tool in kept})
    catalog = Catalog(
        wheels, Limits(NO_WISHES, finder.target, None), roots, preferences=preferences
    )
    try:
        solved = pip_solver.solve(roots, catalog)
    except Clash as clash:
        raise explain.obstacle_of(clash, catalog, f"the build of {sdist}") from None
    return [_package(chosen, wheels) for chosen in solved.values()]
