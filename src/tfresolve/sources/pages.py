"""Fetches the pages of indexes, and keeps them in the cache."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from tfresolve.errors import SourceError
from tfresolve.model import urls
from tfresolve.parsers.page_kinds import is_page_of_links, is_project_page
from tfresolve.sources.cache import Cache
from tfresolve.sources.http import Http

MAY_BE_PRIVATE = "it may stand for private packages, so no other index is asked in its place"

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)


@dataclass(frozen=True)
class Page:
    url: str
    """Where it was found, after any redirects."""
    content_type: str = ""
    etag: str = ""
    body: bytes | None = None
    """None if there is no such page."""


class NoListing(SourceError):
    """A server answered with success, but not with a list of packages."""

    def __init__(self, url: str, page: Page) -> None:
        is_moved = page.url.rstrip("/") != _base(url).rstrip("/")
        moved = [f"it leads to {urls.without_secrets(page.url)}"] if is_moved else []
        super().__init__(
            f"{urls.without_secrets(url)} answered with a login page, or another that lists "
            "no packages",
            details=[*moved, MAY_BE_PRIVATE],
            hint="check the URL, sign in to your network, or put your credentials in the URL or "
            "~/.netrc",
        )


class Pages:
    def __init__(self, http: Http, cache: Cache) -> None:
        self._http = http
        self._cache = cache

    def of_project(self, url: str, name: str) -> Page:
        """Return a project's page on an index."""
        return self.get(url, lambda p: is_project_page(name, p.url, p.content_type, p.body or b""))

    def of_links(self, url: str) -> Page:
        """Return a page that links to the files of any projects."""
        return self.get(url, lambda page: is_page_of_links(page.content_type, page.body or b""))

    def get(self, url: str, is_genuine: Callable[[Page], bool]) -> Page:
        """Return a page. A cached copy serves if the server says that it is current.

        An answer that fails `is_genuine`, as a login page does, is an error and is never kept.
        """
        is_local, cached = url.startswith("file:"), self._read_cached(url)
        if cached and cached.body is not None and not is_genuine(cached):
            cached = None
        if cached and self._http.offline and not is_local:
            return cached
        page = self._http.with_retries(lambda: self._download(url, cached))
        if page.body is not None and page != cached and not is_local and not is_genuine(page):
            raise NoListing(url, page)
        if page != cached and not self._http.logins.is_repeated_in(url, page.body or b""):
            self._write_cached(url, page)
        return page

    def note_absent(self, url: str) -> Page:
        """Record that there is no such page, so that `--offline` knows it too."""
        page = Page(_base(url))
        self._write_cached(url, page)
        return page

    def _download(self, url: str, cached: Page | None) -> Page:
        headers = {"Accept": _ACCEPT}
        if cached and cached.etag:
            headers["If-None-Match"] = cached.etag
        with self._http.get(url, headers, allow=(404, 410)) as response:
            if cached and response.status_code == 304:
                return cached
            if not response.ok:
                return Page(_base(url))
            return Page(
                _base(response.url),
                response.headers.get("Content-Type", ""),
                response.headers.get("ETag", ""),
                self._http.body(response),
            )

    def _read_cached(self, url: str) -> Page | None:
        try:
            with self._cache.page(urls.comparable(url)).open("rb") as stream:
                head, body = stream.readline(), stream.read()
            final_url, content_type, etag, checksum = json.loads(head)
        except (OSError, ValueError):
            return None
        if checksum is None:
            return Page(final_url)
        return Page(final_url, content_type, etag, body) if checksum == zlib.crc32(body) else None

    def _write_cached(self, url: str, page: Page) -> None:
        checksum = None if page.body is None else zlib.crc32(page.body)
        head = json.dumps([page.url, page.content_type, page.etag, checksum]).encode()
        self._cache.write(self._cache.page(urls.comparable(url)), head, b"\n", page.body or b"")


def _base(url: str) -> str:
    """Return the part of a page's URL that its links start from, which holds no secret."""
    return urls.comparable(url).partition("?")[0]
