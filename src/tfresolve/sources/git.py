"""Pins revisions of git repositories, and gets their files as sdists."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlsplit, urlunsplit

from filelock import FileLock

from tfresolve.errors import InputError, NoSolution, SourceError
from tfresolve.files import digest, remove_tree, replacing
from tfresolve.model.settings import Settings
from tfresolve.model.urls import comparable, subdirectory_of, without_secrets
from tfresolve.sources.cache import Cache
from tfresolve.sources.logins import Logins

_COMMIT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_REF = re.compile(r"refs/[^\s:*^~?\[]+")
_SUBMODULE_MODE = "160000"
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
        folder = subdirectory_of(url)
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


class _GitFailed(SourceError):
    """git ran, and ended with an error."""


class Git:
    def __init__(self, cache: Cache, settings: Settings, logins: Logins) -> None:
        self._cache = cache
        self._settings = settings
        self._logins = logins

    def pin(self, revision: Revision) -> Revision:
        """Return the revision with its branch, tag or other ref replaced by a commit."""
        repository = comparable(revision.repository)
        clone = self._cache.clone(repository)
        with self._cache.writing(), FileLock(self._cache.mutex(repository)):
            use_clone = _COMMIT.fullmatch(revision.name) or self._settings.offline
            commit = (use_clone and self._commit(clone, revision.name)) or self._fetch(
                revision, clone
            )
        if not commit:
            raise NoSolution(
                f"{without_secrets(repository)} has no branch, tag or commit {revision.name}",
                hint="correct what follows the @",
            )
        return replace(revision, name=commit)

    def archive(self, revision: Revision) -> Path:
        """Return an archive of a pinned revision. It needs no hash, since git checks the files.

        It holds the whole repository, since a project in a subdirectory may read files above it.
        """
        repository = comparable(revision.repository)
        path = self._cache.file(digest(f"{repository} {revision.name}"), "source.tar.gz")
        if not path.is_file():
            self.pin(revision)
            clone = self._cache.clone(repository)
            # pip builds from a checkout, which has the files that `git archive` would leave out.
            self._cache.write(clone / "info/attributes", b"* -export-ignore\n")
            with self._cache.writing(), replacing(path) as scratch:
                options = ["--format=tar.gz", "--prefix=source/", f"--output={scratch}"]
                command = ["--git-dir", str(clone), "archive", *options, f"{revision.name}:"]
                self._run(command, f"can't read {without_secrets(str(revision))}")
        return path

    def submodules(self, revision: Revision) -> tuple[str, ...]:
        """Return the paths of a pinned revision's submodules, whose files its archive lacks."""
        repository = comparable(revision.repository)
        clone = self._cache.clone(repository)
        command = ["--git-dir", str(clone), "ls-tree", "-rdz", revision.name]
        with self._cache.writing(), FileLock(self._cache.mutex(repository)):
            rows = self._run(command, f"can't read {without_secrets(str(revision))}").split("\0")
        return tuple(row.partition("\t")[2] for row in rows if row.startswith(_SUBMODULE_MODE))

    def _commit(self, clone: Path, name: str) -> str:
        command = ["--git-dir", str(clone), "rev-parse", "--verify", "-q", f"{name}^{{commit}}"]
        try:
            return self._run(command, "can't run git")
        except _GitFailed:
            return ""

    def _fetch(self, revision: Revision, clone: Path) -> str:
        """Clone a repository, and return the revision's commit if it has one."""
        public, name = comparable(revision.repository), revision.name
        if self._settings.offline:
            raise SourceError(f"{public} isn't in the cache", hint="run this without --offline")
        source, login = self._with_login(revision.repository), []
        if source != public and not source.startswith("ssh:"):
            # As a rewrite for one command, the login is never saved in the clone's settings.
            source, login = public, ["-c", f"url.{source}.insteadOf={public}"]
        # Clone again each time: a clone's HEAD doesn't follow the remote's, and may be half made.
        remove_tree(clone)
        failure = f"can't fetch {public}"
        self._run([*login, "clone", "--bare", "-q", "--", source, str(clone)], failure)
        for refspec in _beyond_a_clone(name):
            if commit := self._commit(clone, name):
                return commit
            with suppress(_GitFailed):
                self._run([*login, "--git-dir", str(clone), "fetch", "-q", "origin", refspec], "")
        return self._commit(clone, name)

    def _with_login(self, repository: str) -> str:
        login = self._logins.own(repository)
        scheme, _, place = comparable(repository).partition("://")
        if not login or not login.credentials:
            return f"{scheme}://{place}"
        # ssh takes no password this way. It would be sent, and shown, as a part of the user's name.
        parts = login.credentials[:1] if scheme == "ssh" else filter(None, login.credentials)
        return f"{scheme}://{':'.join(quote(part, safe='') for part in parts)}@{place}"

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
            output = without_secrets(done.stderr.decode("utf-8", "replace"))
            if output:
                self._cache.check_writable(self._cache.clone("").parent, output)
            raise _GitFailed(
                message,
                details=list(filter(None, output.splitlines()))[-5:],
                hint="check the URL, and that `git clone` works with it",
            )
        return done.stdout.decode("utf-8", "replace").strip()


def _beyond_a_clone(name: str) -> list[str]:
    """Return the refspecs that may bring a revision which is on no branch, as a pull request is."""
    if _COMMIT.fullmatch(name):
        return [f"{name}:refs/locked/{name}", "+refs/*:refs/*"]  # Old servers give no lone commit.
    return [f"+{name}:{name}"] if _REF.fullmatch(name) else []
