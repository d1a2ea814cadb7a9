"""Lays out the cache folder, which all of a user's locks and environments share."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tfresolve import files
from tfresolve.errors import DiskError, disk_fault_in
from tfresolve.files import digest, remove_file, try_lock, write_atomically

BUILD_LOG = "build.log"
"""In a folder of `built`: what a failed build has printed."""


@dataclass(frozen=True)
class Cache:
    root: Path
    environments_elsewhere: Path | None = None

    def page(self, url: str) -> Path:
        """Return where an index page is stored."""
        return self.root / "pages" / digest(url)[:32]

    def file(self, sha256: str, name: str) -> Path:
        """Return where a download is stored. Only a file that matched its hash is put there."""
        return self.root / "files" / sha256[:32] / name

    def removed_archive(self, sha256: str) -> Path:
        """Return the file with the name and size of a download that is kept only unpacked."""
        return self.root / "facts" / "archives" / sha256[:32]

    def built(self, key: str) -> Path:
        """Return the folder for a wheel that was built from an sdist."""
        return self.root / "built" / digest(key)[:32]

    def unpacked_wheel(self, key: str) -> Path:
        """Return the folder for a wheel's unpacked modules and bytecode."""
        return _for_deep_files(self.root / "shelves" / digest(key)[:32])

    def unpacked_conda_package(self, sha256: str) -> Path:
        return _for_deep_files(self.root / "unpacked" / digest(sha256)[:32])

    def has_unpacked(self, sha256: str) -> bool:
        """Return whether the wheel or conda package with this hash seems to need no download."""
        places = self.unpacked_wheel(f"wheel {sha256}"), self.unpacked_conda_package(sha256)
        return any(place.exists() for place in places)

    def clone(self, repository: str) -> Path:
        return self.root / "git" / digest(repository)[:32]

    def mutex(self, key: str) -> Path:
        """Return the lock file that keeps two processes from doing the same work at once."""
        self._require_flock()
        return self.root / "mutexes" / digest(key)[:32]

    def last_use(self, prefix: Path) -> Path:
        """Return the file whose time says when one of `environments` was last used."""
        return self.root / "last-used" / prefix.name

    def note_use(self, prefix: Path) -> None:
        """Record that an environment is used now, if it is one of the cache's."""
        if prefix.parent == self.environments:
            with suppress(OSError):  # A cache may be shared, and read-only.
                self.last_use(prefix).parent.mkdir(exist_ok=True)
                self.last_use(prefix).touch()

    @property
    def environments(self) -> Path:
        """Return the folder of the environments for which the user chose no place."""
        return self.environments_elsewhere or self.root / "envs"

    @property
    def strays(self) -> Path:
        """Return the folder for the user's files that had to leave an environment."""
        return self.root / "strays"

    @property
    def in_use(self) -> Path:
        """Return the folder in which running commands announce themselves."""
        return self.root / "in-use"

    @property
    def repodata(self) -> Path:
        return self.root / "repodata"

    def recall(self, kind: str, key: str) -> Any:
        """Return a stored fact about one file, or None. Files never change, so it can't expire."""
        try:
            return json.loads(self._fact(kind, key).read_bytes())
        except (OSError, ValueError):
            return None

    def remember(self, kind: str, key: str, fact: object) -> None:
        """Store a fact about one file, as JSON."""
        self.write(self._fact(kind, key), json.dumps(fact).encode())

    def write(self, path: Path, *parts: bytes) -> None:
        with self.writing():
            write_atomically(path, *parts)

    @contextmanager
    def writing(self, what: str = "") -> Iterator[None]:
        """Turn an `OSError` into an error that names the cache, and `what` was to go there."""
        try:
            yield
        except OSError as error:
            raise self.error(error.strerror or str(error), what) from None

    def check_writable(self, folder: Path, output: str) -> None:
        """Raise `DiskError` if another program, which printed `output`, failed for the cache."""
        self._require_flock()
        if cause := disk_fault_in(output):
            raise self.error(cause)
        probe = folder / f".{os.urandom(6).hex()}.partial"
        self.write(probe, bytes(1 << 16))
        remove_file(probe)

    def error(self, cause: str, what: str = "") -> DiskError:
        action = f"save {what} in" if what else "write to"
        hint = "make room with `tfresolve cache prune`, or choose a folder with TFRESOLVE_CACHE_DIR"
        return DiskError(f"can't {action} the cache, {self.root}", cause, hint)

    def _require_flock(self) -> None:
        # No other kind of lock would do, since py-rattler too calls `flock` in the cache.
        if _lacks_flock(self.root / "mutexes"):
            raise DiskError(
                f"the cache, {self.root}, is on a disk without file locks",
                "flock fails there, as on Lustre or NFS when it is mounted without locks",
                "set TFRESOLVE_CACHE_DIR to a folder on another disk, such as a local one; "
                "with --prefix or TFRESOLVE_ENVS_DIR, environments can still be on this disk",
            )

    def _fact(self, kind: str, key: str) -> Path:
        return self.root / "facts" / kind / digest(key)[:32]


def _for_deep_files(folder: Path) -> Path:
    """Halve a new folder's name where paths are limited, so that a wheel fits as in a prefix."""
    is_short = files.LONGEST_PATH and not folder.exists()
    return folder.with_name(folder.name[:16]) if is_short else folder


@cache
def _lacks_flock(folder: Path) -> bool:
    if sys.platform == "win32":
        return False
    with suppress(OSError):  # A cache that can't be written may still be read.
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            return try_lock(file.fileno()) is None
    return False
