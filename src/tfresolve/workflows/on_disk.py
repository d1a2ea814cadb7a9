"""A lock together with the folders that it belongs to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfresolve.files import sha256_of
from tfresolve.lock import folder, lockfile
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock


@dataclass(frozen=True)
class LockOnDisk:
    lock: Lock
    folder: Path
    project: Path
    """The folder from which the user named it."""

    @classmethod
    def read(cls, place: Path, project: Path) -> "LockOnDisk":
        return cls(lockfile.read(place / lockfile.FILE_NAME), place, project)

    @classmethod
    def find_all(cls, references: Sequence[Reference], project: Path) -> list["LockOnDisk"]:
        """Read the locks that folders or names refer to; with none, all of the project's."""
        return [cls.read(place, project) for place in folder.find(references, project)]

    @classmethod
    def find_one(cls, reference: Reference | None, platform: str, project: Path) -> "LockOnDisk":
        """Read the one lock that is meant. Of several, that is the one for `platform`."""
        return cls.read(folder.find_single(reference, platform, project), project)

    @property
    def root(self) -> Path:
        """The folder from which the lock's relative paths start."""
        recorded = self.lock.request.root
        return (self.folder / recorded if recorded else self.project).resolve()


def changed_local_files(lock: Lock, root: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the path, the locked hash and the present hash of each local package that differs."""
    for package in lock.pip:
        if place := package.local_file:
            found = sha256_of(root / place) if (root / place).is_file() else ""
            if found != package.sha256:
                yield place, package.sha256, found
