"""All the sources of one command, and the threads that read ahead in them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import ParamSpec, Self

from tfresolve.packages import CondaPackage, Package
from tfresolve.sources.cache import Cache
from tfresolve.sources.conda.channels import Channels
from tfresolve.sources.downloads import Downloads
from tfresolve.sources.http import CONNECTIONS, Http
from tfresolve.sources.index import Index
from tfresolve.sources.metadata import MetadataReader
from tfresolve.sources.settings import Settings

P = ParamSpec("P")


class Sources:
    def __init__(
        self, settings: Settings, channels: Sequence[str] = (), extra_indexes: Sequence[str] = ()
    ) -> None:
        self._http = Http(settings)
        self._pool = ThreadPoolExecutor(CONNECTIONS, "read-ahead")
        self.cache = Cache(settings.cache_dir)
        self.downloads = Downloads(self._http, self.cache)
        self.index = Index(settings, self._http, self.cache, extra_indexes)
        self.metadata = MetadataReader(self._http, self.cache, self.downloads)
        self.channels = Channels(channels, settings, self.cache, self.downloads)

    def url_of(self, package: Package) -> str:
        """Where this machine finds a locked file. It may hold credentials."""
        if isinstance(package, CondaPackage):
            return self.channels.url_of(package)
        return self.index.url_of(package)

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
