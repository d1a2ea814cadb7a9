"""Gives one command all its sources, and the threads that prefetch from them."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, ParamSpec, Self

from tfresolve.errors import SourceError
from tfresolve.files import digest, sha256_of
from tfresolve.memo import Memo
from tfresolve.model import urls
from tfresolve.model.packages import CondaPackage, Package, PipPackage
from tfresolve.model.request import Request
from tfresolve.model.settings import Settings
from tfresolve.model.target import Target
from tfresolve.sources.cache import Cache
from tfresolve.sources.cache_users import CacheUser
from tfresolve.sources.conda.channels import Channels
from tfresolve.sources.contents import ContentsReader
from tfresolve.sources.direct import Direct
from tfresolve.sources.downloads import Downloads, OnBytes
from tfresolve.sources.git import Git, Revision
from tfresolve.sources.http import CONNECTIONS, Http
from tfresolve.sources.index import Index
from tfresolve.sources.logins import Logins
from tfresolve.sources.metadata import MetadataReader

P = ParamSpec("P")

_NO_REQUEST = Request()
_EXIT_SECONDS = 1
_ARCHIVES_GO = "`install` removes an archive once it is unpacked, unless TFRESOLVE_KEEP_ARCHIVES=1"


def bundle_name(package: Package) -> str:
    """Return a package's file name in a bundle. A git commit has none, so one is made up."""
    if isinstance(package, PipPackage) and not package.sha256:
        return f"{package.name}-{digest(package.url)[:16]}.tar.gz"
    return package.file


def _urls_of(settings: Settings, request: Request) -> list[str]:
    """Return all the URLs that the user gave, the most specific about its login first."""
    specs = (*request.pip, *request.constraints)
    return [
        *(settings.index_url, settings.torch_mirror, *settings.channel_urls.values()),
        *(settings.channel_alias, *reversed(settings.credential_urls)),
        *(*request.channels, *request.extra_indexes, *request.find_links),
        *(url for spec in specs for url in (spec.requirement.url or "", spec.index)),
    ]


class LikelyFile(NamedTuple):
    """A file that a solve under way will probably lock."""

    name: str
    sha256: str
    url: str


class Sources:
    """The index, channels, git and cache of one command. Use it as a context manager."""

    def __init__(self, settings: Settings, request: Request = _NO_REQUEST) -> None:
        self.settings = settings
        self._sha256_of = Memo(sha256_of)
        logins = Logins(_urls_of(settings, request))
        self.notes = [] if settings.offline else logins.notes
        """What to tell the user before these sources are asked."""
        self._http = Http(settings, logins)
        self._pool = ThreadPoolExecutor(CONNECTIONS, "prefetch")
        self._started: list[Future[object]] = []
        self.cache = cache = Cache(settings.cache_dir)
        self._cache_user = CacheUser(cache)
        self.downloads = Downloads(self._http, cache, self._cache_user)
        self.index = Index(settings, self._http, cache, request)
        self.metadata = MetadataReader(self._http, cache, self.downloads)
        self.contents = ContentsReader(self._http, self.metadata)
        self.channels = Channels(request.channels, settings, cache, self.downloads, logins)
        git = Git(cache, settings, logins)
        self.direct = Direct(settings.project_dir, git, self.downloads, self.metadata)
        self.on_likely_files: Callable[[Target, Iterable[LikelyFile]], None] = lambda *_: None
        """The solver calls it as soon as it has a Python and a framework."""

    def url_of(self, package: Package) -> str:
        """Return the URL at which this machine finds a locked file. It may hold credentials."""
        if isinstance(package, CondaPackage):
            return self.channels.url_of(package)
        return self.direct.absolute_url(package.url) if package.url else self.index.url_of(package)

    def public_url_of(self, package: Package) -> str:
        """Return a locked file's URL without credentials, so that it can be written down."""
        return urls.recordable(self._http.logins.unfilled(self.url_of(package)))

    def prefetch_urls(self, packages: Iterable[PipPackage]) -> None:
        """Start looking up the URLs of these packages in the background."""
        for package in packages:
            self.prefetch(self.url_of, package)

    def fetch(self, package: Package, on_bytes: OnBytes | None = None) -> Path:
        """Return the path of a locked file, from the cache, a bundle or the network."""
        if package.sha256:
            locate = partial(self._locate, package)
            return self.downloads.fetch(package.file, package.sha256, locate, on_bytes)
        assert isinstance(package, PipPackage)
        bundled = (folder / bundle_name(package) for folder in self.settings.bundles)
        found = next(filter(Path.is_file, bundled), None)
        return found or self.direct.git.archive(Revision.parse(package.url))

    def _locate(self, package: Package) -> str:
        folders = self.settings.bundles
        # Under its own name first; a browser may have saved it under another.
        named = [folder / package.file for folder in folders]
        # `fetch` may be filling the folder, and its partial files vanish while they are read.
        others = (p for folder in folders for p in folder.glob("*") if p.suffix != ".partial")
        for path in filter(Path.is_file, chain(named, others)):
            if self._sha256_of(path) == package.sha256:
                return path.as_uri()
        is_local = isinstance(package, PipPackage) and package.path
        if self.settings.offline and not is_local and (folders or not self._is_on_disk(package)):
            state = "doesn't match its hash" if any(map(Path.is_file, named)) else "is missing"
            place = f"into {folders[0]}" if folders else "into a folder for --find-links"
            raise SourceError(
                f"{package.file} {state}",
                details=[f"sha256 {package.sha256}", *([] if folders else [_ARCHIVES_GO])],
                hint=f"download that file elsewhere and put it {place}, or leave out --offline",
            )
        return self.url_of(package)

    def _is_on_disk(self, package: Package) -> bool:
        """Return whether the package's source is a folder, which --offline may still read."""
        source = package.channel if isinstance(package, CondaPackage) else package.index
        is_folder = isinstance(package, PipPackage) and urls.is_folder(source)
        return source.startswith("file:") or is_folder

    def prefetch(self, work: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Start work in the background. Any error is raised later, when the result is needed."""
        with suppress(RuntimeError):  # The pool has shut down.
            self._started.append(self._pool.submit(work, *args, **kwargs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._http.close()
        self._pool.shutdown(wait=False, cancel_futures=True)
        # Requests that are under way end at their next chunk. A server that stalls isn't awaited.
        wait([work for work in self._started if work.running()], 0 if failure else _EXIT_SECONDS)
        self.channels.close()
        self._cache_user.close()
