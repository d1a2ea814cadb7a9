"""Check that a lock is consistent and true to its inputs, with no network and no writing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tfresolve.errors import InputError
from tfresolve.files import is_file
from tfresolve.host import folders
from tfresolve.lock import audit, known_files, lockfile
from tfresolve.lock.exports import environment
from tfresolve.lock.model import Lock
from tfresolve.lock.outdated import newly_broken_bounds
from tfresolve.model.request import Input
from tfresolve.model.target import PLATFORMS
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


class Findings(NamedTuple):
    mismatches: Sequence[Mismatch] = ()
    warnings: Sequence[str] = ()
    hint: str = ""
    """Set only where locking again as before won't help."""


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

    @property
    def state(self) -> str:
        """The words that follow the lock's name, such as "is stale"."""
        if any(mismatch.kind == "lock" for mismatch in self.mismatches):
            return "contradicts itself"
        return "is up to date" if self.ok else "is stale"


def verdict_on(found: LockOnDisk) -> Verdict:
    broken = newly_broken_bounds(found.lock)
    parts = [
        _compare_name(found),
        _compare_hashes(found),
        Findings([Mismatch("lock", fault) for fault in audit.faults(found.lock)], broken),
        compare_inputs(found),
        Findings(list(_compare_environment(found.lock, found.folder / environment.FILE_NAME))),
        _compare_platforms(found),
    ]
    mismatches = tuple(mismatch for part in parts for mismatch in part.mismatches)
    warnings = tuple(warning for part in parts for warning in part.warnings)
    hint = next((part.hint for part in parts if part.hint), "")
    if not hint and (mismatches or broken):
        hint = hint_to_lock_again(found)
    return Verdict(found.lock, found.folder, mismatches, warnings, hint)


def compare_inputs(found: LockOnDisk, changed_after: float = 0) -> Findings:
    """Compare the input files, and the local packages that have changed after a time."""
    findings = _of_input(found)
    rebuilt = [
        _differs("input", path, now and f"sha256 {now}", f"sha256 {locked}")
        for path, locked, now in changed_local_files(found.lock, found.root, changed_after)
    ]
    return findings._replace(mismatches=[*findings.mismatches, *rebuilt])


def _of_input(found: LockOnDisk) -> Findings:
    given = found.lock.input
    if not given and (names := " and ".join(found.lock.request.files)):
        return Findings(warnings=[f"the lock doesn't say where {names} is, so that isn't compared"])
    if not given or not (given.flags.files or given.says):
        return Findings()
    if missing := [name for name in given.flags.files if not is_file(found.root / name)]:
        gone = (f"{name}, which the lock was made from, is gone" for name in missing)
        hint = f"restore it, or put its new name into {_lock_command(found)}"
        return Findings([Mismatch("input", message) for message in gone], hint=hint)
    return _of_files(found, given)


def _of_files(found: LockOnDisk, given: Input) -> Findings:
    # A lock of typed specs has no need of the readers, which are slow to import.
    from tfresolve.inputs import config, digest, older_locks
    from tfresolve.inputs.files import InputFile
    from tfresolve.inputs.parsed import Undecidable
    from tfresolve.inputs.readers import formats

    lock, root, delete = found.lock, found.root, f"delete {found.folder.as_posix()}"
    try:
        own = config.config_called(lock.name, given.flags, root)
        parsed = formats.read(own)
        now = digest.statements(own, parsed)
    except config.NoSuchLock as error:
        hint = f"{delete}; to keep its versions, first copy it under the new name and lock again"
        return Findings([Mismatch("input", error.message)], hint=hint)
    except Undecidable as error:
        return Findings(warnings=[f"{error.message}, so the input isn't compared"])
    files = " or ".join(given.flags.files) or "the input"
    changes = digest.differences(digest.without_code(older_locks.says_of(lock, now)), now)
    names = config.lock_names(InputFile(root, Path(given.flags.files[0]))) if own.from_table else []
    unmade = [name for name in names if not (found.folder.resolve().parent.parent / name).is_dir()]
    warnings = [f"{files} also names the lock {name}, which isn't there" for name in unmade]
    remote = (file.label for file in parsed.files if file.url)
    warnings += (f"{label} isn't compared, since check uses no network" for label in remote)
    if request_file := own.request_file:
        revive = f"tfresolve revive --name {lock.name}" if names[1:] else "tfresolve revive"
        warnings += (
            f"{file.label} {'has changed' if file.location.is_file() else 'is gone'} since "
            f"{request_file.label} was made from it; `{revive}` brings that up to date"
            for file in digest.changed_sources(request_file, lock.name)
        )
    is_dropped = lock.platform not in (own.options.platforms or [lock.platform])
    return Findings(
        [_differs("input", change.origin or files, change.now, change.then) for change in changes],
        warnings,
        f"{delete}, since {lock.platform} is no longer asked for" if is_dropped else "",
    )


def _compare_hashes(found: LockOnDisk) -> Findings:
    """Compare the packages with what the cache knows of the files that have their hashes."""
    wrong = list(known_files.contradictions(found.lock, folders.cache()))
    if not wrong:
        return Findings()
    mismatches = [
        Mismatch(
            "lock",
            f"the file with the hash of {one.package.name} has the {one.key} {one.known}, "
            f"where the lock has {one.locked}",
            one.locked,
            one.known,
        )
        for one in wrong
    ]
    hint = f"restore the lock from version control, or {hint_to_lock_again(found)}"
    return Findings(mismatches, hint=hint)


def _compare_name(found: LockOnDisk) -> Findings:
    """Compare the platform. A lock may be copied to a folder whose name is no platform at all."""
    named, own = found.folder.resolve().name, found.lock.platform
    if named == own or named not in PLATFORMS:
        return Findings()
    return Findings(
        [Mismatch("lock", f"the folder is called {named}, but the lock is for {own}", own, named)],
        hint=f"rename {found.folder.as_posix()} to {own}; --platform {named} locks for {named}",
    )


def _compare_platforms(found: LockOnDisk) -> Findings:
    """Compare a lock with those that were made together with it, for other platforms."""
    lock, place = found.lock, found.folder.resolve()
    mismatches, warnings = [], []
    others = [platform for platform in lock.request.platforms if platform != lock.platform]
    for platform in others if place.name == lock.platform else ():
        path = place.parent / platform / lockfile.FILE_NAME
        together = f"it was locked together with {platform}"
        try:
            other = lockfile.read(path)
        except InputError:
            state = "can't be read" if path.exists() else "isn't there"
            warnings.append(f"{together}, whose lock {state}")
            continue
        if (ours := lock.shared_stack) != (theirs := other.shared_stack):
            message = f"{together}, which now has {theirs} where this lock has {ours}"
            mismatches.append(Mismatch("input", message, ours, theirs))
        elif lock.platform not in other.request.platforms:
            warnings.append(f"{together}, which has been locked without it since")
        elif lock.input != other.input:
            mismatches.append(Mismatch("input", f"{together}, which now has another request"))
    return Findings(mismatches, warnings)


def _compare_environment(lock: Lock, path: Path) -> Iterator[Mismatch]:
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


def hint_to_lock_again(found: LockOnDisk) -> str:
    return f"lock again with {_lock_command(found)}; every version that still fits will stay"


def _lock_command(found: LockOnDisk) -> str:
    from tfresolve.workflows import hints  # `run` comes this way, and seldom needs a hint.

    return hints.lock_command(found)
