"""Is a lock consistent, and true to its inputs? No network is used, and nothing is written."""

from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tfresolve.api import hints, project
from tfresolve.inputs.text import read_text
from tfresolve.lock import audit, breaks, folder, lockfile
from tfresolve.lock.exports import environment
from tfresolve.lock.model import Lock
from tfresolve.model.request import Input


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
    hint: str
    """Empty if there is nothing to do."""

    @property
    def ok(self) -> bool:
        return not self.mismatches


@dataclass(frozen=True)
class _Findings:
    mismatches: Sequence[Mismatch] = ()
    warnings: Sequence[str] = ()
    hint: str = ""
    """Where locking again as before won't help."""


def check(*locks: folder.Reference) -> list[Verdict]:
    """Each of `locks` is a folder or a name. By default, every lock under `lockfiles/`."""
    return [
        _check(lockfile.read(place / lockfile.FILE_NAME), place) for place in folder.find(locks)
    ]


def _check(lock: Lock, place: Path) -> Verdict:
    root, broken = project.root_of(lock, place), breaks.newly_known(lock)
    of_input = _of_input(lock, place, root)
    mismatches = [Mismatch("lock", fault) for fault in audit.faults(lock)]
    mismatches += of_input.mismatches
    for path, locked, found in project.local_changes(lock, root):
        mismatches.append(_differs("input", path, found and f"sha256 {found}", f"sha256 {locked}"))
    mismatches += _of_environment(lock, place / environment.FILE_NAME)
    hint = of_input.hint
    if not hint and (mismatches or broken):
        command = hints.lock_command(lock, place)
        hint = f"lock again with {command}; every version that still fits will stay"
    warnings = (*broken, *of_input.warnings, *_missing_platforms(lock, place))
    return Verdict(lock, place, tuple(mismatches), warnings, hint)


def _of_input(lock: Lock, place: Path, root: Path) -> _Findings:
    given = lock.input
    if not given and (names := " and ".join(lock.request.files)):
        return _Findings(
            warnings=[f"the lock doesn't say where {names} is, so that isn't compared"]
        )
    if not given or not (given.flags.files or given.says):
        return _Findings()
    if missing := [name for name in given.flags.files if not (root / name).is_file()]:
        gone = (f"{name}, which the lock was made from, is gone" for name in missing)
        hint = f"restore it, or put its new name into {hints.lock_command(lock, place)}"
        return _Findings([Mismatch("input", message) for message in gone], hint=hint)
    home = place.resolve().parent
    with chdir(root):
        return _of_files(lock, given, home, f"delete {place.as_posix()}")


def _of_files(lock: Lock, given: Input, home: Path, delete: str) -> _Findings:
    # A lock of typed specs has no need of the readers, which are slow to import.
    from tfresolve.inputs import job, meaning, reading
    from tfresolve.inputs.declared import NeedsBuild

    try:
        own = job.job_called(given.flags, lock.name)
        now = meaning.statements(own, reading.read(own.flags))
    except job.NoSuchLock as error:
        hint = f"{delete}; to keep its versions, first copy it under the new name and lock again"
        return _Findings([Mismatch("input", error.message)], hint=hint)
    except NeedsBuild as error:
        return _Findings(warnings=[f"{error.message}, so the input isn't compared"])
    files = " or ".join(given.flags.files) or "the input"
    changes = meaning.differences(meaning.without_code(given.says), now)
    names = job.lock_names(Path(given.flags.files[0])) if own.table else []
    unmade = [name for name in names if not (home.parent / name).is_dir()]
    is_dropped = lock.platform not in (own.flags.platforms or [lock.platform])
    return _Findings(
        [_differs("input", change.origin or files, change.now, change.then) for change in changes],
        [f"{files} also names the lock {name}, which isn't there" for name in unmade],
        f"{delete}, since {lock.platform} is no longer asked for" if is_dropped else "",
    )


def _missing_platforms(lock: Lock, place: Path) -> Iterator[str]:
    place = place.resolve()
    for platform in lock.request.platforms if place.name == lock.platform else ():
        if not (place.parent / platform / lockfile.FILE_NAME).is_file():
            yield f"it was locked together with {platform}, whose lock isn't there"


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
