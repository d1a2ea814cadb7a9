"""Pins revisions of git repositories, and gets their files as sdists."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit, urlunsplit

from filelock import FileLock

from tfresolve.errors import Error, InputError, NoSolution, SourceError
from tfresolve.files import digest, remove_tree, replacing
from tfresolve.model.settings import Settings
from tfresolve.model.urls import without_secrets
from tfresolve.sources.cache import Cache

_COMMIT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_TIME_LIMIT = 1800


@dataclass(frozen=True)
class Revision:
    repository: str
    name: str
    subdirectory: str

    @classmethod
    def parse(cls, url: str) -> "Revision":
        """Parse pip's `git+URL@REVISION#subdirectory=FOLDER`."""
        parts = urlsplit(url.removeprefix("git+"))
        path, _, name = parts.path.partition("@")
        folder = parse_qs(parts.fragment).get("subdirectory", [""])[0].strip("/")
        if parts.scheme not in ("https", "http", "ssh", "git", "file") or name.startswith("-"):
            raise InputError(
                f"{without_secrets(url)} isn't a git URL",
                hint="write git+https://HOST/PATH@TAG",
            )
        repository = urlunsplit((parts.scheme, parts.netloc, path, "", ""))
        return cls(repository, name or "HEAD", folder)

    def __str__(self) -> str:
        folder = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"git+{self.repository}@{self.name}{folder}"


class Git:
    def __init__(self, cache: Cache, settings: Settings) -> None:
        self._cache = cache
        self._settings = settings

    def pin(self, revision: Revision) -> Revision:
        """Return the revision with its branch or tag replaced by a commit."""
        clone = self._cache.clone(revision.repository)
        with FileLock(self._cache.mutex(revision.repository)):
            use_clone = _COMMIT.fullmatch(revision.name) or self._settings.offline
            commit = use_clone and self._commit(clone, revision.name)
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
        """Return an archive of a pinned revision. It needs no hash, since git checks the files."""
        path = self._cache.file(digest(str(revision)), "source.tar.gz")
        if not path.is_file():
            self.pin(revision)
            clone = self._cache.clone(revision.repository)
            tree = f"{revision.name}:{revision.subdirectory}"
            with replacing(path) as scratch:
                options = ["--format=tar.gz", "--prefix=source/", f"--output={scratch}"]
                self._run(["-C", str(clone), "archive", *options, tree], f"can't read {revision}")
        return path

    def _commit(self, clone: Path, name: str) -> str:
        command = ["--git-dir", str(clone), "rev-parse", "--verify", "-q", f"{name}^{{commit}}"]
        try:
            return self._run(command, "")
        except Error:
            return ""

    def _fetch(self, repository: str, clone: Path) -> None:
        if self._settings.offline:
            raise SourceError(f"{repository} isn't in the cache", hint="run this without --offline")
        known = (Revision.parse(url).repository for url in self._settings.credential_urls)
        url = next((url for url in known if without_secrets(url) == repository), repository)
        # Clone again each time: a clone's HEAD doesn't follow the remote's, and may be half made.
        remove_tree(clone)
        self._run(["clone", "--bare", "-q", "--", url, str(clone)], f"can't fetch {repository}")
        self._run(["-C", str(clone), "remote", "remove", "origin"], "can't remove the credentials")

    def _run(self, arguments: list[str], message: str) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | self._settings.variables,
                timeout=_TIME_LIMIT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            details = [type(error).__name__]
            hint = "check that git is installed"
            raise SourceError(message, details=details, hint=hint) from None
        if done.returncode:
            raise SourceError(
                message,
                details=without_secrets(done.stderr.decode("utf-8", "replace")).splitlines()[-3:],
                hint="check the URL, and that `git clone` works with it",
            )
        return done.stdout.decode().strip()
