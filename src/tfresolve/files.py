"""Writes, hashes and removes files. An interrupted write leaves the old content in place."""

import errno
import hashlib
import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

SCRATCH_NAME = re.compile(r"\.[0-9a-f]{12}\.partial")

LONGEST_PATH = 259 if sys.platform == "win32" else None
"""Windows' default limit. Many programs have it even where the system has lifted it."""

# Windows: access denied, sharing violation, and a folder whose files aren't quite deleted yet.
_HELD = (5, 32, 145)
_PAUSES = [0.01 * 2**n for n in range(10)]  # Ten seconds in all.
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PLAIN_NAME = re.compile(r"\w[\w.+!=-]*")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def is_plain_name(name: str) -> bool:
    """Return whether `name` can only mean one entry of a folder, on any system."""
    return (
        bool(_PLAIN_NAME.fullmatch(name))
        and len(name.encode()) <= 240
        and not name.endswith(".")
        and not _WINDOWS_DEVICE.fullmatch(name)
    )


def is_file(path: Path) -> bool:
    """Return whether a file is there. Unlike `Path.is_file`, this takes any name, however long."""
    return os.path.isfile(path)  # noqa: PTH113


def repository_of(folder: Path) -> Path:
    """Return the git repository that a folder is in, or else the folder."""
    folder, home = folder.resolve(), Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111
    # Some people keep their home folder in git, for its settings.
    above = (place for place in (folder, *folder.parents) if not home.is_relative_to(place))
    return next((place for place in above if os.path.lexists(place / ".git")), folder)


def patiently(action: Callable[..., object], *paths: Path | str) -> None:
    """Rename or remove, and retry while Windows says that another program has a file open.

    Virus scanners and the search index open each new file for a moment.
    """
    for pause in (*_PAUSES, None):
        try:
            action(*paths)
            return
        except OSError as error:
            if pause is None or getattr(error, "winerror", None) not in _HELD:
                raise
        time.sleep(pause)


def rename(old: Path | str, new: Path | str) -> None:
    """Rename a file or a folder. A file takes the place of any that is there."""
    patiently(os.replace, old, new)


def remove_file(path: Path | str) -> None:
    """Remove a file if it exists, even a read-only one."""
    with suppress(FileNotFoundError, NotADirectoryError):
        patiently(_unlink, path)


def _unlink(path: Path | str) -> None:
    try:
        os.unlink(path)  # noqa: PTH108
    except PermissionError:
        if sys.platform != "win32":
            raise
        Path(path).chmod(stat.S_IWRITE)  # Windows won't delete a read-only file.
        Path(path).unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block raises nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        yield scratch
        rename(scratch, path)
    except OSError as error:
        if error.filename in (str(scratch), scratch) or (
            not error.filename and error.errno in _FULL
        ):
            error.filename = str(path)  # The name that the user knows.
        raise
    finally:
        remove_file(scratch)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder. Its removal may fail on Windows, which is ignored."""
    with tempfile.TemporaryDirectory(prefix="tfresolve-", ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


def write_atomically(path: Path, *parts: bytes) -> None:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        stream.writelines(parts)


def save(contents: Mapping[Path, bytes]) -> None:
    """Write files of the user's, each in full before the first takes its place.

    Unlike a file of the cache, these keep their permissions and survive a power cut. They take
    their places in the given order, so put first what the others can be made from again.
    """
    with ExitStack() as stack:
        for folder in {path.parent for path in contents}:
            stack.enter_context(writing_in(folder))
        for path, content in reversed(list(contents.items())):
            scratch = stack.enter_context(replacing(path))
            with scratch.open("xb") as stream:
                with suppress(OSError):  # It is new, or its disk has no permissions.
                    scratch.chmod(stat.S_IMODE(path.stat().st_mode))
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Make or tidy a folder of the user's, and keep others from tidying it during the block."""
    folder.mkdir(parents=True, exist_ok=True)
    remove_leftovers(folder)
    with folder_lock(folder, shared=True):
        yield


def remove_leftovers(folder: Path) -> None:
    """Remove the temporary files that a killed `replacing` left, unless a command writes there."""
    if leftovers := [p for p in folder.glob(".*.partial") if SCRATCH_NAME.fullmatch(p.name)]:
        with folder_lock(folder) as is_free:
            for path in leftovers if is_free is not False else ():
                with suppress(OSError):  # Windows won't remove a file that is being written.
                    path.unlink()


@contextmanager
def folder_lock(folder: Path, shared: bool = False) -> Iterator[bool | None]:
    """Lock a folder itself, which leaves nothing in it. Yield what `try_lock` returns.

    It never waits, since the user may hold the lock, as with `flock . tfresolve lock`.
    """
    with ExitStack() as stack:
        descriptor = None
        with suppress(OSError):  # Windows opens no folder.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
        yield None if descriptor is None else try_lock(descriptor, shared)


def try_lock(descriptor: int, shared: bool = False, wait: bool = False) -> bool | None:
    """Lock an open file until it is closed. Return whether that worked, or None with no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True


def digest(text: str) -> str:
    """Return the SHA-256 of a text, from which to name a file or a folder."""
    return hashlib.sha256(text.encode()).hexdigest()


def sha256_of(path: Path | str) -> str:
    """Return a file's SHA-256. For many small files this is faster than `hashlib.file_digest`."""
    hasher = hashlib.sha256()
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        while chunk := stream.read(1 << 18):
            hasher.update(chunk)
    return hasher.hexdigest()


def remove_tree(folder: Path) -> None:
    """Remove a folder if it exists, including its read-only files, however long their paths."""
    if sys.platform == "win32" and not folder.drive.startswith("\\\\?"):
        full = str(folder.absolute())
        folder = Path("\\\\?\\" + (f"UNC{full[1:]}" if full.startswith("\\\\") else full))
    patiently(_remove_tree, folder)


def _remove_tree(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except PermissionError:  # Windows won't delete read-only files.
        for parent, _, names in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(stat.S_IWRITE)
        shutil.rmtree(folder)
