"""Check that a lock is consistent and true to its inputs, with no network and no writing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tfresolve.lock import audit, lockfile
from tfresolve.lock.exports import environment
from tfresolve.lock.model import Lock
from tfresolve.lock.outdated import newly_broken_bounds
from tfresolve.model.request import Input
from tfresolve.parsers.text import read_text
from tfresolve.workflows.on_disk import LockOnDisk, changed_local_files

Kind = Literal["lock", "input", "environment"]


@dataclass(frozen=True)
class Mismatch:
    kind: Kind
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


class _Findings(NamedTuple):
    mismatches: Sequence[Mismatch] = ()
    warnings: Sequence[str] = ()
    hint: str = ""
    """Set only where locking again as before won't help."""


def verdict_on(found: LockOnDisk) -> Verdict:
    lock, place = found.lock, found.folder
    broken, of_input = newly_broken_bounds(lock), _of_input(found)
    mismatches = [Mismatch("lock", fault) for fault in audit.faults(lock)]
    mismatches += of_input.mismatches
    for path, locked, now in changed_local_files(lock, found.root):
        mismatches.append(_differs("input", path, now and f"sha256 {now}", f"sha256 {locked}"))
    mismatches += _of_environment(lock, place / environment.FILE_NAME)
    hint = of_input.hint
    if not hint and (mismatches or broken):
        hint = f"lock again with {_lock_command(found)}; every version that still fits will stay"
    warnings = (*broken, *of_input.warnings, *_missing_platforms(lock, place))
    return Verdict(lock, place, tuple(mismatches), warnings, hint)


def _lock_command(found: LockOnDisk) -> str:
    from tfresolve.workflows import hints  # A lock that is up to date needs no hint.

    return hints.lock_command(found)


def _of_input(found: LockOnDisk) -> _Findings:
    given = found.lock.input
    if not given and (names := " and ".join(found.lock.request.files)):
        return _Findings(
            warnings=[f"the lock doesn't say where {names} is, so that isn't compared"]
        )
    if not given or not (given.flags.files or given.says):
        return _Findings()
    if missing := [name for name in given.flags.files if not (found.root / name).is_file()]:
        gone = (f"{name}, which the lock was made from, is gone" for name in missing)
        hint = f"restore it, or put its new name into {_lock_command(found)}"
        return _Findings([Mismatch("input", message) for message in gone], hint=hint)
    return _of_files(found, given)


def _of_files(found: LockOnDisk, given: Input) -> _Findings:
    # A lock of typed specs has no need of the readers, which are slow to import.
    from tfresolve.inputs import config, digest
    from tfresolve.inputs.files import InputFile
    from tfresolve.inputs.parsed import NeedsBuild
    from tfresolve.inputs.readers import formats

    lock, root, delete = found.lock, found.root, f"delete {found.folder.as_posix()}"
    try:
        own = config.config_called(lock.name, given.flags, root)
        now = digest.statements(own, formats.read(own))
    except config.NoSuchLock as error:
        hint = f"{delete}; to keep its versions, first copy it under the new name and lock again"
        return _Findings([Mismatch("input", error.message)], hint=hint)
    except NeedsBuild as error:
        return _Findings(warnings=[f"{error.message}, so the input isn't compared"])
    files = " or ".join(given.flags.files) or "the input"
    changes = digest.differences(digest.without_code(given.says), now)
    names = config.lock_names(InputFile(root, Path(given.flags.files[0]))) if own.from_table else []
    unmade = [name for name in names if not (found.folder.resolve().parent.parent / name).is_dir()]
    warnings = [f"{files} also names the lock {name}, which isn't there" for name in unmade]
    if request_file := own.request_file:
        warnings += (
            f"{file.label} {'has changed' if file.location.is_file() else 'is gone'} since "
            f"{request_file.label} was made from it; `tfresolve revive` brings that up to date"
            for file in digest.changed_sources(request_file)
        )
    is_dropped = lock.platform not in (own.options.platforms or [lock.platform])
    return _Findings(
        [_differs("input", change.origin or files, change.now, change.then) for change in changes],
        warnings,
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


def _differs(kind: Kind, where: str, found: str, locked: str) -> Mismatch:
    if not found:
        message = f"{where} has nothing where the lock has {locked}"
    else:
        message = f"{where} has {found} where the lock has {locked or 'nothing'}"
    return Mismatch(kind, message, locked or None, found or None)
