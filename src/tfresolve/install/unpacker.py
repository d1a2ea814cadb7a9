"""Downloads a lock's packages and unpacks them into the cache, several at a time."""

import hashlib
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from tfresolve import files
from tfresolve.errors import InstallError
from tfresolve.files import remove_tree
from tfresolve.install import conda_packages, wheel_archive
from tfresolve.install.conda_packages import UnpackedCondaPackage
from tfresolve.install.environment import Environment
from tfresolve.install.file_cache import CachedFiles, Facts
from tfresolve.install.manifest import STAMP, Entry
from tfresolve.install.wheels import DIRECT_URL, UnpackedWheel, direct_url_of
from tfresolve.lock.model import Lock
from tfresolve.model.packages import CondaPackage, EditablePackage, Package, PipPackage
from tfresolve.model.urls import subdirectory_of
from tfresolve.model.versions import is_same_version
from tfresolve.progress import Progress
from tfresolve.projects import sdist
from tfresolve.sources.cache import Cache
from tfresolve.sources.gateway import Sources

PARALLEL_DOWNLOADS = 4

Unpacked = UnpackedCondaPackage | UnpackedWheel


class Unpacker:
    """Gets packages ready for `folder`, which will become `environment`. It changes no package."""

    def __init__(
        self,
        lock: Lock,
        environment: Environment,
        folder: Path,
        sources: Sources,
        progress: Progress,
    ) -> None:
        self._lock = lock
        self._python = environment.wine_path(environment.python)
        self._sources = sources
        self._progress = progress
        self._pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        self._scratch = Cache(folder / f"{STAMP}-unpacked")
        sources.cache.root.mkdir(parents=True, exist_ok=True)
        # No file can be linked from another disk, and a copy there would only take up room.
        is_one_disk = sources.cache.root.stat().st_dev == folder.stat().st_dev
        # But where paths are limited, the scratch folder lies too deep.
        self._linkable = sources.cache if is_one_disk or files.LONGEST_PATH else self._scratch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        with suppress(OSError):
            remove_tree(self._scratch.root)

    def unpack_all(
        self, packages: Sequence[Package], suspect: Collection[str]
    ) -> dict[Package, Unpacked | None]:
        """Unpack packages, and hash the cached files of those named in `suspect`.

        An sdist is only downloaded, with its tools, and gives None.
        """
        started = {p: self._pool.submit(self._unpack, p, p.name in suspect) for p in packages}
        for package, work in started.items():
            if not work.done():
                self._progress.brief_stage(f"preparing {package.name} {package.version}")
            work.result()
        return {package: work.result() for package, work in started.items()}

    def download(self, package: Package) -> Path:
        return self._sources.fetch(package, partial(self._progress.download, package.file))

    def build_tools(self, package: PipPackage) -> list[Path]:
        if isinstance(package, EditablePackage):
            return list(map(self.download, package.backend_tools or ()))
        tools = (tool for tool in self._lock.build_tools if tool.file in package.built_with)
        return list(map(self.download, tools))

    def built_wheel(self, package: PipPackage, wheel: Path, hash_all: bool) -> UnpackedWheel:
        """Unpack the wheel that was built from an sdist. Its folder is named for the build."""
        cached = _entry(self._linkable, f"wheel {wheel.parent.name}")
        cached.ensure(partial(wheel_archive.unpack, wheel), hash_all)
        return self._to_install(cached, package)

    def names_another_url(self, entry: Entry, package: Package) -> bool:
        """Return whether an installed package says that it is from a URL which isn't the lock's."""
        if not isinstance(package, PipPackage) or isinstance(package, EditablePackage):
            return False
        wanted = hashlib.sha256(direct_url_of(package, self._sources.direct)).hexdigest()
        name = f".dist-info/{DIRECT_URL}"
        site = self._lock.target.site_packages
        return any(
            path.endswith(name) and path.rsplit("/", 2)[0] == site and state.content != wanted
            for path, state in entry.files.items()
        )

    def bytecode_of(self, entry: Entry) -> CachedFiles:
        target = self._lock.target
        key = f"bytecode {entry.name} {entry.identity} {target.abi} {target.platform.name}"
        return _entry(self._linkable, key)

    def _unpack(self, package: Package, hash_all: bool) -> Unpacked | None:
        if isinstance(package, CondaPackage):
            return self._conda_package(package, hash_all)
        if package.is_wheel:
            return self._wheel(package, hash_all)
        if not isinstance(package, EditablePackage):
            stated = sdist.read(self.download(package), subdirectory_of(package.url))
            _require_as_locked(package, stated.name, stated.version)
        self.build_tools(package)
        return None

    def _conda_package(self, package: CondaPackage, hash_all: bool) -> UnpackedCondaPackage:
        def fill(folder: Path) -> Facts:
            facts = conda_packages.unpack(self.download(package), package, folder)
            _require_as_locked(package, **facts)  # The folder is named as the lock says.
            return facts

        cache = self._sources.cache
        place = cache.unpacked_conda_package(package.sha256)
        cached = CachedFiles(place, cache.mutex(str(place)))
        cached.ensure(fill, hash_all)
        _require_as_locked(package, **cached.facts)
        self._discard_archive(package)
        return UnpackedCondaPackage(package, cached, self._lock.target)

    def _wheel(self, package: PipPackage, hash_all: bool) -> UnpackedWheel:
        def fill(folder: Path) -> Facts:
            return wheel_archive.unpack(self.download(package), folder)

        key, shared = f"wheel {package.sha256}", self._sources.cache
        # Even on another disk, copying from the cache is better than downloading again.
        cache = shared if shared.unpacked_wheel(key).exists() else self._linkable
        cached = _entry(cache, key)
        cached.ensure(fill, hash_all)
        _require_as_locked(package, cached.facts["name"], cached.facts["version"])
        if cache is shared:
            self._discard_archive(package)
        return self._to_install(cached, package)

    def _to_install(self, cached: CachedFiles, package: PipPackage) -> UnpackedWheel:
        origin = direct_url_of(package, self._sources.direct)
        return UnpackedWheel(cached, package.identity, self._lock.target, self._python, origin)

    def _discard_archive(self, package: Package) -> None:
        """Leave the unpacked files as the only copy, unless the archive may be needed again."""
        settings = self._sources.settings
        is_tool = any(tool.sha256 == package.sha256 for tool in self._lock.build_tools)
        # Without a network, a repair can't download it again.
        if not (is_tool or settings.offline or settings.keeps_archives):
            self._sources.downloads.discard(package.file, package.sha256)


def _entry(cache: Cache, key: str) -> CachedFiles:
    place = cache.unpacked_wheel(key)
    return CachedFiles(place, cache.mutex(str(place)))


def _require_as_locked(package: Package, name: str, version: str, build: str = "") -> None:
    """Raise `InstallError` if what a file says of itself isn't what the lock says of it.

    The hash only proves that the file is the one that was locked. The name and the version beside
    it may have been edited since.
    """
    locked = f"{package.name} {package.version}"
    if isinstance(package, CondaPackage):
        locked += f" {package.build}"
        agrees = (name.lower(), version, build) == (package.name, package.version, package.build)
    else:  # An sdist may leave either to its build.
        agrees = canonicalize_name(name or package.name) == package.name
        agrees = agrees and is_same_version(version or package.version, package.version)
    if not agrees:
        raise InstallError(
            f"the lock says {locked}, but its file holds {f'{name} {version} {build}'.strip()}",
            details=[package.file],
            hint="undo any edit to the lock, change the version in the request, and lock again",
        )
