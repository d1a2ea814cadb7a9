"""The folder that all of a user's locks and environments share."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.files import write_atomically


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    root: Path

    def page(self, url: str) -> Path:
        return self.root / "pages" / digest(url)[:32]

    def file(self, sha256: str, name: str) -> Path:
        """Only a file that matched its hash is ever put here."""
        return self.root / "files" / sha256[:32] / name

    def built(self, key: str) -> Path:
        return self.root / "built" / digest(key)[:32]

    def shelf(self, key: str) -> Path:
        return self.root / "shelves" / digest(key)[:32]

    def mutex(self, key: str) -> Path:
        return self.root / "mutexes" / digest(key)[:32]

    @property
    def repodata(self) -> Path:
        return self.root / "repodata"

    @property
    def unpacked(self) -> Path:
        return self.root / "unpacked"

    @property
    def environments(self) -> Path:
        return self.root / "envs"

    @property
    def refetchable(self) -> list[Path]:
        """By name, since the cache may be in a folder that has other things in it."""
        names = ("built", "facts", "files", "git", "pages", "repodata", "shelves", "unpacked")
        return [self.root / name for name in names]

    def recall(self, kind: str, key: str) -> Any:
        """A fact about one file, or None. Files never change, so it never goes stale."""
        try:
            return json.loads(self._fact(kind, key).read_bytes())
        except (OSError, ValueError):
            return None

    def remember(self, kind: str, key: str, fact: object) -> None:
        write_atomically(self._fact(kind, key), json.dumps(fact).encode())

    def _fact(self, kind: str, key: str) -> Path:
        return self.root / "facts" / kind / digest(key)[:32]
