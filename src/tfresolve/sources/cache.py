"""Lays out the cache folder, which all of a user's locks and environments share."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.files import digest, write_atomically


@dataclass(frozen=True)
class Cache:
    root: Path

    def page(self, url: str) -> Path:
        """Return where an index page is stored."""
        return self.root / "pages" / digest(url)[:32]

    def file(self, sha256: str, name: str) -> Path:
        """Return where a download is stored. Only a file that matched its hash is put there."""
        return self.root / "files" / sha256[:32] / name

    def built(self, key: str) -> Path:
        """Return the folder for a wheel that was built from an sdist."""
        return self.root / "built" / digest(key)[:32]

    def unpacked_wheel(self, key: str) -> Path:
        """Return the folder for a wheel's unpacked modules and bytecode."""
        return self.root / "shelves" / digest(key)[:32]

    def clone(self, repository: str) -> Path:
        return self.root / "git" / digest(repository)[:32]

    def mutex(self, key: str) -> Path:
        """Return the lock file that keeps two processes from doing the same work at once."""
        return self.root / "mutexes" / digest(key)[:32]

    @property
    def repodata(self) -> Path:
        return self.root / "repodata"

    @property
    def unpacked(self) -> Path:
        """Return the folder for unpacked conda packages."""
        return self.root / "unpacked"

    @property
    def refetchable(self) -> list[Path]:
        """Return the folders that can be fetched again, by name: the root may hold other things."""
        names = ("built", "facts", "files", "git", "pages", "repodata", "shelves", "unpacked")
        return [self.root / name for name in names]

    def recall(self, kind: str, key: str) -> Any:
        """Return a stored fact about one file, or None. Files never change, so it can't expire."""
        try:
            return json.loads(self._fact(kind, key).read_bytes())
        except (OSError, ValueError):
            return None

    def remember(self, kind: str, key: str, fact: object) -> None:
        """Store a fact about one file, as JSON."""
        write_atomically(self._fact(kind, key), json.dumps(fact).encode())

    def _fact(self, kind: str, key: str) -> Path:
        return self.root / "facts" / kind / digest(key)[:32]
