"""Packages in git repositories: pinning a revision, and getting its files as an sdist."""

import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit, urlunsplit

from filelock import FileLock

from tfresolve.errors import Error, InputError, NoSolution, SourceError
from tfresolve.files import remove_tree, replacing
from tfresolve.model.urls import without_secrets
from tfresolve.sources.cache import Cache, digest

_COMMIT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_TIME_LIMIT = 1800


@dataclass(frozen=True)
class Revision:
    repository: str
    name: str
    subdirectory: str

    @classmethod
    def parse(cls, url: str) -> "Revision":
        """From pip's `git+URL@REVISION#subdirectory=FOLDER`."""
        parts = urlsplit(url.removeprefix("git+"))
        path, _, name = parts.path.partition("@")
        folder = parse_qs(parts.fragment).get("subdirectory", [""])[0].strip("/")
        if parts.scheme not in ("https", "http", "ssh", "git", "file") or name.startswith("-"):
            raise InputError(
                f"{without_secrets(url)} isn't a git address",
                hint="write git+https://HOST/PATH@TAG",
            )
        repository = urlunsplit((parts.scheme, parts.netloc, path, "", ""))
        return cls(repository, name or "HEAD", folder)

    def __str__(self) -> str:
        folder = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"git+{self.repository}@{self.name}{folder}"


class Git:
    def __init__(self, cache: Cache, offline: bool, logins: tuple[str, ...]) -> None:
        self._cache = cache
        self._offline = offline
        self._logins = logins

    def pin(self, revision: Revision) -> Revision:
        clone = self._cache.root / "git" / digest(revision.repository)[:32]
        with FileLock(self._cache.mutex(revision.repository)):
            settled = _COMMIT.fullmatch(revision.name) or self._offline
            commit = settled and self._commit(clone, revision.name)
            if not commit:
                self._fetch(revision.repository, clone)
                commit = self._commit(clone, revision.name)
        if not commit:
            raise NoSolution(
                f"{revision.repository} has no branch, tag or commit {revision.name}",
                hint="correct what follows the @",
            )
        return replace(revision, name=commit)

    def archive(self, revision: Revision) -> Path:
        """Of a pinned revision. git checks the files against the commit, so it needs no hash."""
        path = self._cache.file(digest(str(revision)), "source.tar.gz")
        if not path.is_file():
            self.pin(revision)
            clone = self._cache.root / "git" / digest(revision.repository)[:32]
            tree = f"{revision.name}:{revision.subdirectory}"
            with replacing(path) as scratch:
                options = ["--format=tar.gz", "--prefix=source/", f"--output={scratch}"]
                _git(["-C", str(clone), "archive", *options, tree], f"can't read {revision}")
        return path

    def _commit(self, clone: Path, name: str) -> str:
        command = ["--git-dir", str(clone), "rev-parse", "--verify", "-q", f"{name}^{{commit}}"]
        try:
            return _git(command, "")
        except Error:
            return ""

    def _fetch(self, repository: str, clone: Path) -> None:
        if self._offline:
            raise SourceError(f"{repository} isn't in the cache", hint="run this without --offline")
        logins = (Revision.parse(url).repository for url in self._logins)
        address = next((url for url in logins if without_secrets(url) == repository), repository)
        # Afresh each time: a clone's HEAD doesn't follow the remote's, and may be half made.
        remove_tree(clone)
        _git(["clone", "--bare", "-q", "--", address, str(clone)], f"can't fetch {repository}")
        _git(["-C", str(clone), "remote", "remove", "origin"], "can't forget a login")


def _git(arguments: list[str], complaint: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIME_LIMIT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        details = [type(error).__name__]
        raise SourceError(complaint, details=details, hint="check that git is installed") from None
    if done.returncode:
        raise SourceError(
            complaint,
            details=without_secrets(done.stderr.decode("utf-8", "replace")).splitlines()[-3:],
            hint="check the address, and that `git clone` works with it",
        )
    return done.stdout.decode().strip()
