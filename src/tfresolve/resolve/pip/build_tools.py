"""Choose the tools that build an sdist, keeping out those known to be too new for it."""

from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfresolve.knowledge import frameworks, tools
from tfresolve.model.metadata import Metadata
from tfresolve.model.target import Target
from tfresolve.model.versions import overlap
from tfresolve.parsers import lenient


def build_requirements(metadata: Metadata) -> tuple[Requirement, ...]:
    declared = filter(None, map(lenient.requirement, metadata.build_requires))
    legacy = () if metadata.has_build_system else tools.legacy_build_tools()
    # Before 70.1 setuptools builds no wheel without `wheel`, and leaves it to the installer to ask.
    return (*declared, *legacy, tools.install_tools()["wheel"])


def with_needs_of_its_build(metadata: Metadata) -> Metadata:
    """Return an sdist's metadata with what its setup.py uses and doesn't ask for.

    It must be built against the locked framework, so that is a dependency and no build tool.
    """
    asked = set(map(_name_in, metadata.build_requires))
    locked = [
        name
        for name in (*frameworks.all_frameworks(), *tools.built_against())
        if (name in asked and frameworks.framework_of(name) and metadata.compiles)
        or (name in metadata.setup_uses and name not in asked)
    ]
    kept = (t for t in metadata.build_requires if _name_in(t) not in locked)
    forgotten = (n for n in tools.forgotten_tools(metadata.setup_uses) if _name_in(n) not in asked)
    always = {_name_in(text) for text in metadata.requires if ";" not in text}
    requires = (*metadata.requires, *(name for name in locked if name not in always))
    return replace(metadata, requires=requires, build_requires=(*kept, *forgotten))


def _name_in(text: str) -> str:
    requirement = lenient.requirement(text)
    return canonicalize_name(requirement.name) if requirement else ""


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
