"""A lock together with the folders that it belongs to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.errors import InputError
from tfresolve.files import is_file, sha256_of
from tfresolve.lock import fit, folder, lockfile
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.model.machine import Computer

if TYPE_CHECKING:
    from tfresolve.inputs.files import InputFile


@dataclass(frozen=True)
class LockOnDisk:
    lock: Lock
    folder: Path
    project: Path
    """The folder from which the user named it."""

    @classmethod
    def read(cls, place: Path, project: Path) -> "LockOnDisk":
        """Leave the conda packages to `audit`, which an installed lock has already passed."""
        return cls(lockfile.read(place / lockfile.FILE_NAME, parse_conda=False), place, project)

    @classmethod
    def find_all(cls, references: Sequence[Reference], project: Path) -> list["LockOnDisk"]:
        """Read the locks that folders or names refer to; with none, all of the project's."""
        folder.require_whole(references, project)
        return [cls.read(place, project) for place in folder.find(references, project)]

    @property
    def root(self) -> Path:
        """The folder from which the lock's relative paths start."""
        recorded = self.lock.request.root
        return (self.folder / recorded if recorded else self.project).resolve()


def names_locked_from(file: "InputFile") -> list[str]:
    """Return the names of the project's locks whose request is in this file."""
    names = []
    for place in folder.locks_at(file.root / folder.DEFAULT_ROOT):
        with suppress(InputError):
            lock = lockfile.read(place / lockfile.FILE_NAME)
            names += [lock.name] if lock.options.files[:1] == (file.label,) else []
    return names


def best_of(locks: Sequence[LockOnDisk], computer: Computer) -> LockOnDisk:
    """Return the one lock that suits a machine best."""
    best = fit.best_for([found.lock for found in locks], computer)
    chosen = [found for found in locks if any(found.lock is lock for lock in best)]
    if len(chosen) == 1:
        return chosen[0]
    raise InputError(
        "there are several locks to choose from" if chosen else "no lock fits this machine",
        details=[
            ": ".join([found.folder.as_posix(), *fit.shortfalls(found.lock, computer)[:1]])
            for found in chosen or locks
        ],
        hint=f"name one of them, as in --lock {(chosen or locks)[0].folder.parent.name}",
    )


def changed_local_files(
    lock: Lock, root: Path, changed_after: float = 0
) -> Iterator[tuple[str, str, str]]:
    """Yield the path, the locked hash and the present hash of each local package that differs.

    A file that was last changed before `changed_after` is taken to be the locked one.
    """
    for package in (package for package in lock.pip if package.local_file):
        path = root / package.local_file
        if not is_file(path):
            yield package.local_file, package.sha256, ""
        elif _last_change(path) >= changed_after and (found := sha256_of(path)) != package.sha256:
            yield package.local_file, package.sha256, found


def _last_change(path: Path) -> float:
    status = path.stat()
    return max(status.st_mtime, status.st_ctime)  # A copy may keep the first, but not the second.
