"""Lists projects' releases on PyPI or its mirror, and on a request's extra indexes."""

import ast
import importlib.util
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.version import Version

from tfresolve.errors import SourceError
from tfresolve.files import sha256_of, write_atomically
from tfresolve.memo import Memo
from tfresolve.model.packages import PipPackage
from tfresolve.model.settings import Settings
from tfresolve.model.urls import without_secrets
from tfresolve.parsers import index_page
from tfresolve.parsers.index_page import File, Releases
from tfresolve.sources.cache import Cache
from tfresolve.sources.http import Http
from tfresolve.sources.page_store import PageStore

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)
_LOGIN_FORM = re.compile(rb"""<input[^>]+type=["']?password""", re.IGNORECASE)


@cache
def pypi_url() -> str:
    """Return pypi-simple's URL for PyPI, read from its source since importing it is slow."""
    spec = importlib.util.find_spec("pypi_simple")
    if spec and spec.origin and spec.origin.endswith(".py"):
        for node in ast.parse(Path(spec.origin).read_bytes()).body:
            match node:
                case ast.AnnAssign(ast.Name("PYPI_SIMPLE_ENDPOINT"), _, ast.Constant(str(url))):
                    return url
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


@dataclass(frozen=True)
class IndexProject:
    """The releases that are available under one name, and where they come from."""

    name: str
    index: str
    """The extra index that owns the name; empty for PyPI."""
    releases: Mapping[Version, list[File]]
    """Empty if no index has the name."""
    url: str = ""
    """Set only for a package that comes from a URL or a file, and not from an index."""
    revision: str = ""
    """The branch or tag that led to the commit in `url`."""


@dataclass(frozen=True)
class _Page:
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
        self._direct: dict[str, IndexProject] = {}
        self._releases = Memo(self._read_releases)
        self._flat_pages = Memo(self._page)
        self._store = PageStore()

    def close(self) -> None:
        self._store.close()

    def add(self, project: IndexProject) -> None:
        """Register a package from a URL or a file, so that no index is asked for its name."""
        self._direct[project.name] = project

    def project(self, name: str) -> IndexProject:
        """Return a name's releases from the first index that has any. PyPI is asked last."""
        if name in self._direct:
            return self._direct[name]
        for index in (*self._find_links, *self._extra_indexes, ""):
            if releases := self._releases((index, name)):
                return IndexProject(name, index, releases)
        return IndexProject(name, "", {})

    def url_of(self, package: PipPackage) -> str:
        """Return the URL of a locked file on this machine's index."""
        releases = self._releases((package.index, package.name))
        for file in releases.get(Version(package.version), ()):
            if file.name == package.file and file.is_sound:
                return file.url
        raise SourceError(
            f"{self.display_url(package.index)} doesn't have {package.file}",
            hint="a mirror may lag behind, so try another; if the file was withdrawn, lock again",
        )

    @property
    def is_mirror(self) -> bool:
        return bool(self._settings.index_url)

    def display_url(self, index: str = "") -> str:
        """Return an index's URL without credentials, for messages. The default is the main one."""
        return index or without_secrets(self._base_url(index))

    def _base_url(self, index: str) -> str:
        return (index or self._settings.index_url or pypi_url()).rstrip("/") + "/"

    def _read_releases(self, key: tuple[str, str]) -> Releases:
        index, name = key
        is_flat = index in self._find_links
        if is_flat and "://" not in index:
            return _releases_in_folder(name, (self._settings.project_dir / index).resolve())
        url = index if is_flat else f"{self._base_url(index)}{name}/"
        page = self._flat_pages(url) if is_flat else self._page(url)
        if page.body is None:
            return Releases()
        excerpt = self._store.add(page.body)
        return index_page.parse(name, page.url, page.content_type, page.body, excerpt)

    def _page(self, url: str) -> _Page:
        cached = self._read_cached(url)
        if cached and self._settings.offline:
            return cached
        page = self._http.with_retries(lambda: self._download(url, cached))
        if page.body and _LOGIN_FORM.search(page.body[:200_000]):
            raise SourceError(
                f"{without_secrets(url)} answered with a login page",
                hint="sign in to your network, or put your credentials in the URL or ~/.netrc",
            )
        if page != cached:
            self._write_cached(url, page)
        return page

    def _download(self, url: str, cached: _Page | None) -> _Page:
        headers = {"Accept": _ACCEPT}
        if cached and cached.etag:
            headers["If-None-Match"] = cached.etag
        with self._http.get(url, headers, allow=(404, 410)) as response:
            if cached and response.status_code == 304:
                return cached
            if not response.ok:
                return _Page(without_secrets(url))
            return _Page(
                response.url,
                response.headers.get("Content-Type", ""),
                response.headers.get("ETag", ""),
                b"".join(self._http.chunks(response)),
            )

    def _read_cached(self, url: str) -> _Page | None:
        try:
            head, _, body = self._cache.page(without_secrets(url)).read_bytes().partition(b"\n")
            final_url, content_type, etag, checksum = json.loads(head)
        except (OSError, ValueError):
            return None
        if checksum is None:
            return _Page(final_url)
        return _Page(final_url, content_type, etag, body) if checksum == zlib.crc32(body) else None

    def _write_cached(self, url: str, page: _Page) -> None:
        checksum = None if page.body is None else zlib.crc32(page.body)
        head = json.dumps([page.url, page.content_type, page.etag, checksum]).encode()
        write_atomically(self._cache.page(without_secrets(url)), head + b"\n" + (page.body or b""))


def _releases_in_folder(project: str, folder: Path) -> Releases:
    def read(paths: list[Path]) -> Iterator[File]:
        return (File(p.name, p.as_uri(), p.as_uri(), sha256_of(p), "", False, False) for p in paths)

    return Releases(project, ((path.name, path) for path in sorted(folder.glob("*.*"))), read)
