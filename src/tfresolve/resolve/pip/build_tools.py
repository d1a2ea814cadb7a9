"""Choose the tools that build an sdist, keeping out those known to be too new for it."""

from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfresolve.knowledge import tools
from tfresolve.model.metadata import Metadata
from tfresolve.model.target import Target
from tfresolve.model.versions import overlap
from tfresolve.parsers import lenient


def build_requirements(metadata: Metadata) -> tuple[Requirement, ...]:
    declared = filter(None, map(lenient.requirement, metadata.build_requires))
    legacy = () if metadata.has_build_system else tools.legacy_build_tools()
    # Before 70.1 setuptools builds no wheel without `wheel`, and leaves it to the installer to ask.
    return (*declared, *legacy, tools.install_tools()["wheel"])


def with_old_build_tools(metadata: Metadata, date: str, target: Target) -> Metadata:
    """Return an sdist's metadata with upper bounds on its build tools. Its own limits win."""
    used = build_requirements(metadata)
    limits = []
    for limit in tools.old_build_limits(date, not all(map(_is_valid, metadata.requires))):
        same = (tool for tool in used if canonicalize_name(tool.name) == limit.name)
        asked = [tool.specifier for tool in same if target.holds(tool.marker)]
        if asked and overlap(limit.specifier, *asked):
            limits.append(str(limit))
    return replace(metadata, build_requires=(*metadata.build_requires, *limits))


def _is_valid(requirement: str) -> bool:
    try:
        Requirement(requirement)
    except InvalidRequirement:
        return False
    return True
