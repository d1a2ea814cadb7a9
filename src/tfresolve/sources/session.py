"""All the sources of one command, and the threads that read ahead in them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, Self

from tfresolve.packages import CondaPackage, Package, PipPackage
from tfresolve.request import Request
from tfresolve.sources.cache import Cache
from tfresolve.sources.conda.channels import Channels
from tfresolve.sources.direct import Direct
from tfresolve.sources.downloads import Downloads, OnBytes
from tfresolve.sources.git import Git, Revision
from tfresolve.sources.http import CONNECTIONS, Http
from tfresolve.sources.index import Index
from tfresolve.sources.metadata import MetadataReader
from tfresolve.sources.settings import Settings

P = ParamSpec("P")

_NO_REQUEST = Request(())


class Sources:
    def __init__(self, settings: Settings, request: Request = _NO_REQUEST) -> None:
        self._http = Http(settings)
        self._pool = ThreadPoolExecutor(CONNECTIONS, "read-ahead")
        self.cache = cache = Cache(settings.cache_dir)
        self.downloads = Downloads(self._http, cache)
        self.index = Index(settings, self._http, cache, request.extra_indexes, request.find_links)
        self.metadata = MetadataReader(self._http, cache, self.downloads)
        self.channels = Channels(request.channels, settings, cache, self.downloads)
        git = Git(cache, settings.offline, settings.logins)
        self.direct = Direct(settings.project_dir, git, cache, self.downloads, self.metadata)

    def url_of(self, package: Package) -> str:
        """Where this machine finds a locked file. It may hold credentials."""
        if isinstance(package, CondaPackage):
            return self.channels.url_of(package)
        return self.direct.address(package.url) if package.url else self.index.url_of(package)

    def fetch(self, package: Package, on_bytes: OnBytes | None = None) -> Path:
        if isinstance(package, PipPackage) and package.url.startswith("git+"):
            return self.direct.git.archive(Revision.parse(package.url))
        return self.downloads.fetch(
            package.file, package.sha256, lambda: self.url_of(package), on_bytes
        )

    def ahead(self, work: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Start on something that may be needed. Whoever then needs it meets any error."""
        with suppress(RuntimeError):  # The pool has shut down.
            self._pool.submit(work, *args, **kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()
        self._pool.shutdown(wait=False, cancel_futures=True)
