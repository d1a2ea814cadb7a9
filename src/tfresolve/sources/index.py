"""PyPI, or what stands in for it, and the extra indexes that a request names."""

import ast
import importlib.util
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.version import Version

from tfresolve.errors import SourceError
from tfresolve.files import write_atomically
from tfresolve.memo import Memo
from tfresolve.model.packages import PipPackage
from tfresolve.model.settings import Settings
from tfresolve.model.urls import without_secrets
from tfresolve.sources import pages
from tfresolve.sources.cache import Cache
from tfresolve.sources.http import Http
from tfresolve.sources.spool import Spool

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)
_LOGIN_FORM = re.compile(rb"""<input[^>]+type=["']?password""", re.IGNORECASE)


@cache
def pypi_url() -> str:
    """pypi-simple's constant, read from its source: importing it takes longer than a warm lock."""
    spec = importlib.util.find_spec("pypi_simple")
    if spec and spec.origin and spec.origin.endswith(".py"):
        for node in ast.parse(Path(spec.origin).read_bytes()).body:
            match node:
                case ast.AnnAssign(ast.Name("PYPI_SIMPLE_ENDPOINT"), _, ast.Constant(str(url))):
                    return url
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


@dataclass(frozen=True)
class Project:
    name: str
    index: str
    """The extra index that owns the name; empty for PyPI."""
    releases: Mapping[Version, list[pages.File]]
    """Empty if no index has the name."""
    url: str = ""
    """For a package that comes from a place of its own."""
    revision: str = ""
    """The branch or tag that led to the commit in `url`."""


@dataclass(frozen=True)
class _Answer:
    url: str
    content_type: str = ""
    etag: str = ""
    body: bytes | None = None
    """None for "no such project"."""


class Index:
    def __init__(
        self,
        settings: Settings,
        http: Http,
        cache: Cache,
        extra_indexes: Sequence[str],
        find_links: Sequence[str],
    ) -> None:
        self._settings = settings
        self._http = http
        self._cache = cache
        self._extra_indexes = extra_indexes
        self._find_links = find_links
        self._direct: dict[str, Project] = {}
        self._releases = Memo(self._read_releases)
        self._answers = Memo(self._answer)
        self._spool = Spool()

    def close(self) -> None:
        self._spool.close()

    def add(self, project: Project) -> None:
        """A package from a place of its own, which then owns its name."""
        self._direct[project.name] = project

    def project(self, name: str) -> Project:
        """The first index that has a name owns it, so PyPI can't displace a private package."""
        if name in self._direct:
            return self._direct[name]
        for index in (*self._find_links, *self._extra_indexes, ""):
            if releases := self._releases((index, name)):
                return Project(name, index, releases)
        return Project(name, "", {})

    def url_of(self, package: PipPackage) -> str:
        """Where this machine's index has a locked file."""
        releases = self._releases((package.index, package.name))
        for file in releases.get(Version(package.version), ()):
            if file.name == package.file and file.is_sound:
                return file.url
        raise SourceError(
            f"{self.address(package.index)} doesn't have {package.file}",
            hint="a mirror may lag behind, so try another; if the file was withdrawn, lock again",
        )

    @property
    def is_mirror(self) -> bool:
        return bool(self._settings.index_url)

    def address(self, index: str = "") -> str:
        """For messages."""
        return index or without_secrets(self._base(index))

    def _base(self, index: str) -> str:
        return (index or self._settings.index_url or pypi_url()).rstrip("/") + "/"

    def _read_releases(self, key: tuple[str, str]) -> pages.Releases:
        index, name = key
        is_flat = index in self._find_links
        if is_flat and "://" not in index:
            return pages.of_folder(name, (self._settings.project_dir / index).resolve())
        url = index if is_flat else f"{self._base(index)}{name}/"
        answer = self._answers(url) if is_flat else self._answer(url)
        if answer.body is None:
            return pages.Releases()
        return pages.parse(name, answer.url, answer.content_type, answer.body, self._spool)

    def _answer(self, url: str) -> _Answer:
        saved = self._saved(url)
        if saved and self._settings.offline:
            return saved
        answer = self._http.persistently(lambda: self._ask(url, saved))
        if answer.body and _LOGIN_FORM.search(answer.body[:200_000]):
            raise SourceError(
                f"{without_secrets(url)} answered with a login page",
                hint="sign in to your network, or put the index's login in its address or ~/.netrc",
            )
        if answer != saved:
            self._save(url, answer)
        return answer

    def _ask(self, url: str, saved: _Answer | None) -> _Answer:
        headers = {"Accept": _ACCEPT}
        if saved and saved.etag:
            headers["If-None-Match"] = saved.etag
        with self._http.get(url, headers, allow=(404, 410)) as response:
            if saved and response.status_code == 304:
                return saved
            if not response.ok:
                return _Answer(without_secrets(url))
            return _Answer(
                response.url,
                response.headers.get("Content-Type", ""),
                response.headers.get("ETag", ""),
                b"".join(self._http.chunks(response)),
            )

    def _saved(self, url: str) -> _Answer | None:
        try:
            head, _, body = self._cache.page(without_secrets(url)).read_bytes().partition(b"\n")
            final_url, content_type, etag, checksum = json.loads(head)
        except (OSError, ValueError):
            return None
        if checksum is None:
            return _Answer(final_url)
        return (
            _Answer(final_url, content_type, etag, body) if checksum == zlib.crc32(body) else None
        )

    def _save(self, url: str, answer: _Answer) -> None:
        checksum = None if answer.body is None else zlib.crc32(answer.body)
        head = json.dumps([answer.url, answer.content_type, answer.etag, checksum]).encode()
        write_atomically(
            self._cache.page(without_secrets(url)), head + b"\n" + (answer.body or b"")
        )
