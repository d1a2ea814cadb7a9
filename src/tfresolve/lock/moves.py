"""How two locks differ, package by package."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from tfresolve.lock.model import Lock
from tfresolve.model.packages import CondaPackage, Package


@dataclass(frozen=True)
class Move:
    name: str
    manager: str
    before: str | None
    """None for a package that is new."""
    after: str | None


def between(old: Lock, new: Lock) -> tuple[Move, ...]:
    before, after = ({(p.name, p.manager): p for p in lock.packages} for lock in (old, new))
    pairs = ((key, before.get(key), after.get(key)) for key in sorted(before.keys() | after.keys()))
    moved = (
        Move(*key, _version_beside(was, now), _version_beside(now, was))
        for key, was, now in pairs
        if not was or not now or (was.identity, was.version) != (now.identity, now.version)
    )
    return (*moved, *_of_projects(old, new))


def _of_projects(old: Lock, new: Lock) -> Iterator[Move]:
    """A lock holds no version of an editable project, so its path stands in."""
    before, after = ({n: f"-e {path}" for n, path in lock.projects.items()} for lock in (old, new))
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield Move(name, "pip", before.get(name), after.get(name))


def _version_beside(package: Package | None, other: Package | None) -> str | None:
    """Return a package's version, and as much more as shows how it differs from `other`."""
    if not package:
        return None
    if not other or package.version != other.version:
        return package.version
    if isinstance(package, CondaPackage):
        detail = package.build if package.file != other.file else package.sha256[:12]
    else:
        pairs = zip_longest(_wheel_tags(package), _wheel_tags(other))
        detail = next((own for own, theirs in pairs if own != theirs), "") or package.digest[:12]
    return f"{package.version} ({detail})"


def _wheel_tags(package: Package) -> list[str]:
    if not package.file.endswith(".whl"):
        return ["sdist"]
    return [tags.partition(".")[0] for tags in package.file.split("-")[2:]]
