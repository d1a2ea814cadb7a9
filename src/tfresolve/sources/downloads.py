"""Downloads whole files into the cache, and checks them against their hashes."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from tfresolve.errors import SourceError
from tfresolve.files import replacing, sha256_of
from tfresolve.model.urls import without_secrets
from tfresolve.sources.cache import Cache
from tfresolve.sources.http import Http

OnBytes = Callable[[int, int | None], None]
"""Is called with the number of bytes that have arrived, and the total if it is known."""


class Downloads:
    def __init__(self, http: Http, cache: Cache) -> None:
        self._http = http
        self._cache = cache

    def fetch(
        self, name: str, sha256: str, locate: Callable[[], str], on_bytes: OnBytes | None = None
    ) -> Path:
        """Return the file with this hash. `locate` is asked for its URL only if it isn't cached."""
        path = self._cache.file(sha256, name)
        with FileLock(self._cache.mutex(sha256)):
            if path.is_file() and sha256_of(path) == sha256:
                return path
            url = locate()
            # A fixed name, so that what a killed process left is overwritten.
            scratch = path.with_name("partial")
            scratch.parent.mkdir(parents=True, exist_ok=True)
            try:
                received = self._stream(url, scratch, on_bytes)
                if received != sha256:
                    raise SourceError(
                        f"{name} doesn't match its hash",
                        details=[
                            f"from      {without_secrets(url)}",
                            f"expected  {sha256}",
                            f"received  {received}",
                        ],
                        hint="the source is damaged or sent another page; try again or use another",
                    )
                scratch.replace(path)
            finally:
                scratch.unlink(missing_ok=True)
        return path

    def learn_sha256(self, name: str, url: str, refresh: bool = False) -> str:
        """Download a file to learn its hash. Pass `refresh` if the URL's content may change."""
        key = without_secrets(url)
        if (known := self._cache.recall("sha256", key)) and (self._http.offline or not refresh):
            return str(known)
        unhashed = self._cache.file("unhashed", name)
        with FileLock(self._cache.mutex(name)):
            with replacing(unhashed) as scratch:
                sha256 = self._stream(url, scratch, None)
            path = self._cache.file(sha256, name)
            path.parent.mkdir(exist_ok=True)
            unhashed.replace(path)
        self._cache.remember("sha256", key, sha256)
        return sha256

    def _stream(self, url: str, path: Path, on_bytes: OnBytes | None) -> str:
        try:
            with path.open("wb") as out:
                self._http.with_retries(lambda: self._append(url, out, on_bytes))
        except OSError as error:
            raise SourceError(
                f"can't save {without_secrets(url)} in {self._cache.root}",
                details=[error.strerror or str(error)],
                hint="make room with `tfresolve cache prune`, or move it with TFRESOLVE_CACHE_DIR",
            ) from None
        return sha256_of(path)

    def _append(self, url: str, out: BinaryIO, on_bytes: OnBytes | None) -> None:
        """Resume the download at the end of `out`, or restart it if the server can't resume."""
        headers = {"Accept-Encoding": "identity"}
        if out.tell():
            headers["Range"] = f"bytes={out.tell()}-"
        with self._http.get(url, headers) as response:
            if response.status_code != 206:
                out.seek(0)
                out.truncate()
            length = response.headers.get("Content-Length", "")
            total = out.tell() + int(length) if length.isdigit() else None
            for chunk in self._http.chunks(response):
                out.write(chunk)
                if on_bytes:
                    on_bytes(out.tell(), total)
