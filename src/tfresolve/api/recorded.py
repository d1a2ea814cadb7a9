"""The requests that locks on disk record, ready to be resolved again."""

from collections.abc import Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from tfresolve.api import project
from tfresolve.api.locking import Plan
from tfresolve.api.requesting import gather_here
from tfresolve.errors import InputError
from tfresolve.host.network import Network
from tfresolve.inputs.declared import pip_spec
from tfresolve.inputs.gather import Gathered
from tfresolve.inputs.job import job_called
from tfresolve.lock import lockfile
from tfresolve.lock.model import Lock
from tfresolve.model.request import Request
from tfresolve.progress import Progress


@dataclass(frozen=True)
class Recorded:
    """One request. It has a lock for each of its platforms, and they move together."""

    lock: Lock
    folder: Path
    siblings: Mapping[Path, Lock]

    @classmethod
    def at(cls, folder: Path) -> "Recorded":
        lock = lockfile.read(folder / lockfile.FILE_NAME)
        others = (_beside(folder, p) for p in lock.request.platforms if p != lock.platform)
        present = (
            f for f in others if _has_siblings(folder, lock) and (f / lockfile.FILE_NAME).is_file()
        )
        return cls(lock, folder, {f: lockfile.read(f / lockfile.FILE_NAME) for f in present})

    @property
    def locks(self) -> dict[Path, Lock]:
        own = {f: lock for f, lock in self.siblings.items() if _is_same_request(lock, self.lock)}
        return {self.folder: self.lock, **own}

    @property
    def flags(self) -> Request:
        return self.lock.input.flags if self.lock.input else self.lock.request

    def may_write(self, platform: str) -> bool:
        """Not where another request has taken that platform's folder since."""
        if platform == self.lock.platform:
            return True
        folder = self.folder_for(platform)
        is_taken = folder in self.siblings and folder not in self.locks
        return _has_siblings(self.folder, self.lock) and not is_taken

    @property
    def root(self) -> Path:
        return project.root_of(self.lock, self.folder)

    def folder_for(self, platform: str) -> Path:
        return self.folder if platform == self.lock.platform else _beside(self.folder, platform)


@dataclass(frozen=True)
class Reader:
    """Reads the files of recorded requests as they are now."""

    allow_build: bool
    network: Network
    progress: Progress

    def plan(self, recorded: Recorded, flags: Request) -> Plan:
        gathered = self._gathered(recorded, flags)
        lock, platforms = recorded.lock, gathered.request.platforms
        if lock.platform not in platforms:
            raise InputError(
                f"the request of {lock.label} is no longer for {lock.platform}",
                hint=f"delete {recorded.folder.as_posix()}",
            )
        if (own := tuple(filter(recorded.may_write, platforms))) != platforms:
            self.progress.note(f"{lock.label} is now locked for {' and '.join(own)} alone")
            gathered = self._gathered(recorded, replace(flags, platforms=own))
        folders = {p: recorded.folder_for(p) for p in gathered.request.platforms}
        return Plan(gathered, recorded.lock.name, folders, recorded.root)

    def _gathered(self, recorded: Recorded, flags: Request) -> Gathered:
        lock, output = recorded.lock, recorded.folder.resolve().parent.parent
        if not lock.input:  # The flags are then the whole request, and nothing else checks them.
            pip = tuple(replace(spec, text=pip_spec(spec.text).text) for spec in flags.pip)
            return Gathered(replace(flags, pip=pip), allow_build=self.allow_build)
        with chdir(recorded.root):
            job, platforms = job_called(flags, lock.name), lock.request.platforms
            gathered = gather_here(job, platforms, self.allow_build, self.network, self.progress)
            return project.anchored(gathered, output)


def recorded_in(folders: Iterable[Path]) -> list[Recorded]:
    """Each request once."""
    found: list[Recorded] = []
    for folder in folders:
        if not any(folder.samefile(other) for earlier in found for other in earlier.locks):
            found.append(Recorded.at(folder))
    return found


def _is_same_request(one: Lock, other: Lock) -> bool:
    return one.input == other.input and one.request.platforms == other.request.platforms


def _has_siblings(folder: Path, lock: Lock) -> bool:
    """Not where it was copied out of NAME/PLATFORM."""
    return folder.resolve().name == lock.platform


def _beside(folder: Path, platform: str) -> Path:
    return (folder if folder.name else folder.resolve()).parent / platform
