"""Is a lock consistent, and true to its inputs? No network is used, and nothing is written."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tfresolve.api import hints, project
from tfresolve.inputs.text import read_text
from tfresolve.lock import audit, breaks, folder, truth
from tfresolve.lock.formats import environment
from tfresolve.lock.model import Lock
from tfresolve.request import Input


@dataclass(frozen=True)
class Mismatch:
    kind: Literal["lock", "input", "environment"]
    """What doesn't fit: the lock itself, what it was made from, or its `environment.yml`."""
    message: str
    locked: str | None = None
    found: str | None = None


@dataclass(frozen=True)
class Verdict:
    lock: Lock
    folder: Path
    mismatches: tuple[Mismatch, ...]
    warnings: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.mismatches

    @property
    def remedy(self) -> str:
        """The command that makes the lock again."""
        return hints.lock_command(self.lock, self.folder)


def check(*locks: folder.Reference) -> list[Verdict]:
    """Each of `locks` is a folder or a name. By default, every lock under `lockfiles/`."""
    return [_check(truth.read(place / truth.FILE_NAME), place) for place in folder.find(locks)]


def _check(lock: Lock, place: Path) -> Verdict:
    root, warnings = project.root_of(lock, place), breaks.newly_known(lock)
    mismatches = [Mismatch("lock", fault) for fault in audit.faults(lock)]
    if lock.input and (lock.input.flags.files or lock.input.says):
        mismatches += _of_input(lock, lock.input, root, warnings)
    elif lock.request.files:
        names = " and ".join(lock.request.files)
        warnings.append(f"the lock doesn't say where {names} is, so that isn't compared")
    for path, locked, found in project.local_changes(lock, root):
        mismatches.append(_differs("input", path, found and f"sha256 {found}", f"sha256 {locked}"))
    mismatches += _of_environment(lock, place / environment.FILE_NAME)
    return Verdict(lock, place, tuple(mismatches), tuple(warnings))


def _of_input(lock: Lock, given: Input, root: Path, warnings: list[str]) -> list[Mismatch]:
    # A lock of typed specs has no need of the readers, which take as long to import as the rest.
    from tfresolve.inputs import job, meaning, reading
    from tfresolve.inputs.declared import NeedsBuild

    if missing := [name for name in given.flags.files if not (root / name).is_file()]:
        return [
            Mismatch("input", f"{name}, which the lock was made from, is gone") for name in missing
        ]
    try:
        with chdir(root):
            own = job.job_called(given.flags, lock.name)
            now = meaning.statements(own, reading.read(own.flags))
    except job.NoSuchLock as error:
        return [Mismatch("input", error.message)]
    except NeedsBuild as error:
        warnings.append(f"{error.message}, so the input isn't compared")
        return []
    files = " or ".join(given.flags.files) or "the input"
    return [
        _differs("input", change.origin or files, change.now, change.then)
        for change in meaning.differences(meaning.without_code(given.says), now)
    ]


def _of_environment(lock: Lock, path: Path) -> Iterator[Mismatch]:
    if not path.is_file():
        yield Mismatch("environment", f"{path.as_posix()} is missing")
        return
    try:
        for locked, found in environment.differences(lock, read_text(path)):
            yield _differs("environment", path.as_posix(), found, locked)
    except ValueError as error:
        yield Mismatch("environment", f"{path.as_posix()} is damaged: {error}")


def _differs(
    kind: Literal["input", "environment"], where: str, found: str, locked: str
) -> Mismatch:
    if not found:
        message = f"{where} has nothing where the lock has {locked}"
    else:
        message = f"{where} has {found} where the lock has {locked or 'nothing'}"
    return Mismatch(kind, message, locked or None, found or None)
