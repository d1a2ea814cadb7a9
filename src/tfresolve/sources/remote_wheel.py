"""Reads a wheel's METADATA, or its list of files, with range requests and no download."""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from zipfile import ZipFile

from remotezip import RangeNotSupported, RemoteFetcher, RemoteZip, RemoteZipError

from tfresolve.parsers.archives import (
    DamagedArchive,
    metadata_in,
    reporting_damage,
)
from tfresolve.sources.http import Http

T = TypeVar("T")

_TAIL = 64 * 1024


def read_metadata(http: Http, url: str, size: int | None) -> bytes | None:
    """Return a remote wheel's METADATA, or None if range requests can't get it."""
    return _read(_RangeFetcher(http, url, size), metadata_in)


def list_members(http: Http, url: str, size: int | None) -> list[str] | None:
    """Return the paths in a remote wheel, or None if range requests can't get them."""
    return _read(_RangeFetcher(http, url, size), ZipFile.namelist)


def _read(ranges: "_RangeFetcher", part: Callable[[ZipFile], T]) -> T | None:
    with (
        suppress(RemoteZipError, DamagedArchive),
        reporting_damage(),
        RemoteZip("", _TAIL, fetcher=lambda *_, **__: ranges) as wheel,
    ):
        return part(wheel)
    return None


class _RangeFetcher(RemoteFetcher):  # type: ignore[misc]
    """Sends remotezip's requests through `Http`. PyPI refuses ranges counted from the end."""

    def __init__(self, http: Http, url: str, size: int | None) -> None:
        super().__init__(url, support_suffix_range=False)
        self._http = http
        self._size = size

    def get_file_size(self) -> int:
        if not self._size:
            total = self._get("bytes=0-0")[1].rpartition("/")[2]
            if not total.isdigit():
                raise RangeNotSupported
            self._size = int(total)
        return self._size

    def _request(self, kwargs: dict[str, Any]) -> tuple[io.BytesIO, str]:
        content, span = self._get(kwargs["headers"]["Range"])
        return io.BytesIO(content), span

    def _get(self, span: str) -> tuple[bytes, str]:
        return self._http.with_retries(lambda: self._get_once(span))

    def _get_once(self, span: str) -> tuple[bytes, str]:
        headers = {"Range": span, "Accept-Encoding": "identity"}
        with self._http.get(self._url, headers, allow=(400, 405, 416, 501)) as response:
            if response.status_code != 206 or "Content-Range" not in response.headers:
                raise RangeNotSupported
            return self._http.body(response), response.headers["Content-Range"]
