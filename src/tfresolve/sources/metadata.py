"""What a file on an index depends on, learned as cheaply as the index allows."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from packaging.metadata import parse_email
from remotezip import RangeNotSupported, RemoteFetcher, RemoteZip, RemoteZipError

from tfresolve.records import ShapeError, from_table, to_table
from tfresolve.sources import sdist
from tfresolve.sources.cache import Cache
from tfresolve.sources.downloads import Downloads
from tfresolve.sources.http import Http
from tfresolve.sources.memo import Memo
from tfresolve.sources.pages import File

# Most wheels keep their metadata and their table of contents within this much of the end.
_TAIL = 256 * 1024
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@dataclass(frozen=True)
class Metadata:
    requires: tuple[str, ...] = ()
    requires_python: str = ""
    build_requires: tuple[str, ...] = ()
    has_build_system: bool = False
    unreadable: str = ""
    """Why the dependencies can't be known, if they can't."""


class MetadataReader:
    def __init__(self, http: Http, cache: Cache, downloads: Downloads) -> None:
        self._http = http
        self._cache = cache
        self._downloads = downloads
        self.read = Memo(self._read_once)

    def sha256(self, file: File) -> str:
        return file.sha256 or self._downloads.learn_sha256(file.name, file.url)

    def _read_once(self, file: File) -> Metadata:
        sha256 = self.sha256(file)
        with suppress(ShapeError):  # Not in the cache.
            return from_table(Metadata, self._cache.recall("metadata-1", sha256))
        metadata = self._of_wheel(file, sha256) if file.is_wheel else self._of_sdist(file, sha256)
        self._cache.remember("metadata-1", sha256, to_table(metadata))
        return metadata

    def _of_wheel(self, file: File, sha256: str) -> Metadata:
        text = None
        if not self._cache.file(sha256, file.name).is_file():
            text = self._from_sidecar(file) or self._by_range(file)
        if text is None:
            path = self._downloads.fetch(file.name, sha256, lambda: file.url)
            try:
                with zipfile.ZipFile(path) as wheel:
                    text = _metadata_in(wheel)
            except _BROKEN_ZIP as error:
                return Metadata(unreadable=f"its wheel is damaged ({error})")
        # `Metadata.from_email` validates, and so rejects TensorFlow's own wheels.
        fields, _ = parse_email(text)
        return Metadata(tuple(fields.get("requires_dist", ())), fields.get("requires_python", ""))

    def _from_sidecar(self, file: File) -> bytes | None:
        if not file.sidecar:
            return None
        with self._http.get(f"{file.url}.metadata", allow=(403, 404, 410)) as response:
            # Mirrors advertise sidecars that they lack, and some answer with a page of their own.
            found = response.ok and b"metadata-version:" in response.content[:4096].lower()
            return response.content if found else None

    def _by_range(self, file: File) -> bytes | None:
        if file.url.startswith("file:"):
            return None
        try:
            with RemoteZip(
                file.url,
                _TAIL,
                self._http,
                _RangeFetcher,
                support_suffix_range=False,
                size=file.size,
            ) as wheel:
                return _metadata_in(wheel)
        except (RemoteZipError, *_BROKEN_ZIP):
            return None

    def _of_sdist(self, file: File, sha256: str) -> Metadata:
        try:
            found = sdist.read(self._downloads.fetch(file.name, sha256, lambda: file.url))
        except sdist.Unreadable as error:
            return Metadata(unreadable=str(error))
        return Metadata(
            found.requires, found.requires_python, found.build_requires, found.has_build_system
        )


def _metadata_in(wheel: zipfile.ZipFile) -> bytes:
    for name in wheel.namelist():
        if _METADATA.fullmatch(name):
            return wheel.read(name)
    raise zipfile.BadZipFile("it has no METADATA")


class _RangeFetcher(RemoteFetcher):  # type: ignore[misc]
    """Sends remotezip's requests through `Http`, and spares one where the page gave the size."""

    def __init__(self, url: str, http: Http, support_suffix_range: bool, size: int | None) -> None:
        super().__init__(url, support_suffix_range=support_suffix_range)
        self._http = http
        self._size = size

    def get_file_size(self) -> int:
        if self._size:
            return self._size
        total = self._request({"headers": {"Range": "bytes=0-0"}})[1].rpartition("/")[2]
        if not total.isdigit():
            raise RangeNotSupported
        return int(total)

    def _request(self, kwargs: dict[str, Any]) -> tuple[io.BytesIO, str]:
        headers = {**kwargs["headers"], "Accept-Encoding": "identity"}
        with self._http.get(self._url, headers, allow=(400, 405, 416, 501)) as response:
            if response.status_code != 206 or "Content-Range" not in response.headers:
                raise RangeNotSupported
            return io.BytesIO(response.content), response.headers["Content-Range"]
