"""What `constraints/` has learned since a lock was made."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from tfresolve.knowledge import bounds, stacks
from tfresolve.lock.model import Lock
from tfresolve.model.versions import spelled


def newly_known(lock: Lock) -> list[str]:
    """The bounds that it breaks, less those that `lock` warned of when it was made."""
    versions = {}
    for name, text in lock.distributions.items():
        with suppress(InvalidVersion):
            versions[name] = Version(text)
    versions[stacks.names().default] = Version(lock.stack.tensorflow)
    return [warning for name in versions for warning in _broken(name, versions, lock)]


def _broken(name: str, versions: Mapping[str, Version], lock: Lock) -> Iterator[str]:
    who = f"{name} {versions[name]}"
    is_condas = any(name in package.distributions for package in lock.conda)
    for need, symptom, adds in _limits(name, versions[name]):
        if not lock.target.holds(need.marker):
            continue
        wanted, locked = f"{need.name}{spelled(need.specifier)}", versions.get(need.name)
        if locked is None and adds and not is_condas:
            yield f"{need.name} isn't locked, though {who} needs {wanted} (otherwise: {symptom})"
        elif locked and not need.specifier.contains(locked, prereleases=True):
            opening = f"{need.name} {locked} is locked, though {who} works only with"
            if not any(warning.startswith(opening) for warning in lock.warnings):
                yield f"{opening} {wanted} (otherwise: {symptom})"


def _limits(name: str, version: Version) -> Iterator[tuple[Requirement, str, bool]]:
    """Each with its symptom, and whether it is a dependency and not only a limit."""
    for bound in bounds.bounds_of(name, version):
        yield bound.need, bound.symptom, bound.adds
    for companion in bounds.companions_of(version) if name == stacks.names().default else ():
        if companion.ceiling:
            yield Requirement(f"{companion.name}{companion.ceiling}"), "it fails at import", False
