"""Creates or updates a prefix safely, and stamps it so that no other folder is taken for one."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tfresolve.errors import InputError
from tfresolve.files import remove_tree, write_atomically
from tfresolve.install.environment import Environment
from tfresolve.install.sync import Changes, Sync
from tfresolve.lock import audit, lockfile
from tfresolve.lock.model import Lock
from tfresolve.progress import Progress
from tfresolve.sources.gateway import Sources

# Not a .json file: conda would take that for a package's record.
_STAMP = "conda-meta/tfresolve"
_UNFINISHED = "unfinished"


def is_current(lock: Lock, prefix: Path) -> bool:
    """Return whether this very lock was completely installed in the prefix."""
    return _read_stamp(prefix) == [lock.platform, lockfile.fingerprint(lock)]


def install(lock: Lock, environment: Environment, sources: Sources, progress: Progress) -> Changes:
    """Create or update the lock's environment. Refuse a folder that holds something else."""
    audit.require_consistent(lock)
    prefix = environment.prefix
    with FileLock(sources.cache.mutex(str(prefix))):
        stamp = _read_stamp(prefix)
        if stamp[:1] == [lock.platform]:
            return _update(lock, environment, sources, progress)
        if prefix.exists() and (not prefix.is_dir() or any(prefix.iterdir())):
            what = (
                f"an environment for {stamp[0]}" if stamp else "not an environment of tfresolve's"
            )
            raise InputError(
                f"{prefix} is there already, and is {what}",
                hint="choose another place, or remove it yourself",
            )
        return _create(lock, environment, sources, progress)


def _create(lock: Lock, environment: Environment, sources: Sources, progress: Progress) -> Changes:
    """Build beside the prefix and then rename, so that not even `kill -9` leaves half of one."""
    prefix = environment.prefix
    staging = prefix.with_name(f".{prefix.name}.tfresolve-partial")
    remove_tree(staging)
    try:
        staging.mkdir(parents=True)
        with Sync(lock, environment, staging, sources, progress) as sync:
            sync.start_downloads()
            changes = sync.apply()
        _write_stamp(staging, lock, lockfile.fingerprint(lock))
        (staging / "conda-meta/history").touch()
        with suppress(FileNotFoundError):
            prefix.rmdir()
        staging.rename(prefix)
    finally:
        with suppress(OSError):  # The next install clears it.
            remove_tree(staging)
    return changes


def _update(lock: Lock, environment: Environment, sources: Sources, progress: Progress) -> Changes:
    prefix = environment.prefix
    with Sync(lock, environment, prefix, sources, progress) as sync:
        for download in sync.start_downloads():
            download.result()  # A network failure must find the environment untouched.
        _write_stamp(prefix, lock, _UNFINISHED)
        changes = sync.apply()
    _write_stamp(prefix, lock, lockfile.fingerprint(lock))
    return changes


def _read_stamp(prefix: Path) -> list[str]:
    try:
        return (prefix / _STAMP).read_text(encoding="ascii").split()
    except (OSError, ValueError):
        return []


def _write_stamp(prefix: Path, lock: Lock, state: str) -> None:
    write_atomically(prefix / _STAMP, f"{lock.platform} {state}\n".encode())
