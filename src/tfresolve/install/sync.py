"""Brings the packages in a folder in line with a lock, by the smallest change."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tfresolve.files import scratch_folder
from tfresolve.install import builds, contents, cuda_setup, wheels
from tfresolve.install.environment import Environment
from tfresolve.install.wheel_cache import UnpackedWheel
from tfresolve.lock.model import Lock
from tfresolve.model.packages import Package, PipPackage
from tfresolve.progress import Progress
from tfresolve.sources.conda import linker
from tfresolve.sources.gateway import Sources

PARALLEL_DOWNLOADS = 4


@dataclass(frozen=True)
class Changes:
    installed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class Sync:
    def __init__(
        self,
        lock: Lock,
        environment: Environment,
        folder: Path,
        sources: Sources,
        progress: Progress,
    ) -> None:
        """Prepare to work in `folder`, for an environment that will end up at its own prefix."""
        self._lock = lock
        self._final = environment
        # A build may download things, so it gets the same proxies and CA file.
        inherited = {**environment.inherited, **sources.settings.variables}
        self._here = replace(environment, prefix=folder, inherited=inherited)
        self._sources = sources
        self._progress = progress
        self._pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        self._downloads: dict[Package, Future[Path]] = {}
        self._unpacked: list[UnpackedWheel] = []

    def __enter__(self) -> "Sync":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for wheel in self._unpacked:
            wheel.discard_draft()

    def start_downloads(self) -> list[Future[Path]]:
        """Start downloading all that is missing, in the order in which it will be needed."""
        missing = contents.compare(self._here.prefix, self._lock, hash_files=False).missing
        conda = [p for p in self._lock.conda if ("conda", p.name) in missing]
        pip = [p for p in self._lock.pip if ("pip", p.name) in missing]
        tools = [tool for package in pip for tool in self._tools_of(package)]
        packages: list[Package] = [*conda, *pip, *tools]
        return list(map(self._download, packages))

    def apply(self) -> Changes:
        """Remove what isn't locked, and install what is missing or damaged."""
        folder, lock = self._here.prefix, self._lock
        unwanted = contents.compare(folder, lock, hash_files=False).unwanted
        for package in unwanted:
            if package.manager == "pip":
                wheels.uninstall(package, folder)
            elif not package.files:  # A record too damaged for the linker to read.
                package.record.unlink()
        # Compare again, since a removed package may have shared files with one that stays.
        difference = contents.compare(folder, lock)
        damaged = {(package.manager, package.name) for package, _ in difference.damaged}
        wanted = {*difference.missing, *damaged}
        if any(p.manager == "conda" for p in unwanted) or any(m == "conda" for m, _ in wanted):
            self._link_conda({name for manager, name in wanted if manager == "conda"}, damaged)
            after = contents.compare(folder, lock).damaged if len(wanted) < self._size else []
            wanted |= {(package.manager, package.name) for package, _ in after}
        self._install_pip([package for package in lock.pip if ("pip", package.name) in wanted])
        cuda_setup.apply(lock.stack.cuda, lock.framework.module, self._here)
        self._here.set_variables(lock.request.environment_variables)
        if wanted:
            self._compile()
        for wheel in self._unpacked:
            wheel.store_bytecode()
        names = {name for _, name in wanted}
        return Changes(tuple(sorted(names)), tuple(sorted({p.name for p in unwanted} - names)))

    @property
    def _size(self) -> int:
        return len(self._lock.conda) + len(self._lock.pip)

    def _link_conda(self, needed: set[str], damaged: set[tuple[str, str]]) -> None:
        cache = self._sources.cache
        installed = contents.installed(self._here.prefix)
        present = {p.name: p.sha256 for p in installed if p.manager == "conda"}
        python = next(package for package in self._lock.conda if package.name == "python")
        if present.get(python.name) != python.sha256:  # Pure Python packages move with it.
            needed = needed | {package.name for package in self._lock.conda if package.noarch}
        archives = {
            p: self._download(p).result() if p.name in needed else cache.file(p.sha256, p.file)
            for p in self._lock.conda
        }
        self._progress.stage(f"unpacking {len(needed)} conda packages")
        linker.link(
            archives,
            self._sources.channels.url_of,
            platform=self._lock.platform,
            folder=self._here.prefix,
            prefix=self._final.prefix,
            unpacked=cache.unpacked,
            relink={name for manager, name in damaged if manager == "conda"},
        )
        bootstrap = needed.intersection(contents.superseded(self._lock))
        self._remove_conda_files(bootstrap)

    def _remove_conda_files(self, names: Iterable[str]) -> None:
        names = set(names)
        for package in contents.installed(self._here.prefix) if names else ():
            if package.manager == "conda" and package.name in names:
                wheels.remove_files(package.files, self._here.prefix)

    def _install_pip(self, packages: list[PipPackage]) -> None:
        names = {package.name for package in packages}
        self._remove_conda_files(names.intersection(contents.superseded(self._lock)))
        python = self._final.wine_path(self._final.python)
        # Wheels first, since an old setup.py may import them; the framework wins any overlap.
        framework = self._lock.stack.distribution
        for package in sorted(packages, key=lambda p: (not p.is_wheel, p.name == framework)):
            file = self._download(package).result()
            if not package.is_wheel:
                tools = [self._download(tool).result() for tool in self._tools_of(package)]
                self._progress.stage(f"building {package.name} {package.version}")
                file = builds.wheel_of(package, file, tools, self._here, self._sources.cache)
            self._progress.brief_stage(f"installing {package.name} {package.version}")
            cached = self._unpacked_wheel(file)
            wheels.install_wheel(file, package.identity, self._here, python, cached)

    def _unpacked_wheel(self, wheel: Path) -> UnpackedWheel:
        """Return a wheel's cache entry. The wheel's folder is named for its hash or its build."""
        target = self._lock.target
        folder = self._sources.cache.unpacked_wheel(
            f"{wheel.parent.name} {target.abi} {target.platform.name}"
        )
        self._unpacked.append(UnpackedWheel(folder, self._here.site_packages))
        return self._unpacked[-1]

    def _compile(self) -> None:
        """Compile bytecode, ignoring failures: old packages ship files that no longer compile."""
        self._progress.stage("compiling bytecode")
        here, final = (e.wine_path(e.site_packages.parent) for e in (self._here, self._final))
        workers = ["-j", "0"] if self._lock.target.python.major > 2 and not self._here.wine else []
        options = ["-q", *workers, "-x", r"[/\\]tests?[/\\]", "-d", final, here]
        with scratch_folder() as scratch:
            self._here.interpreter.run(["-W", "ignore", "-m", "compileall", *options], scratch)

    def _tools_of(self, package: PipPackage) -> list[PipPackage]:
        return [tool for tool in self._lock.build_tools if tool.file in package.built_with]

    def _download(self, package: Package) -> Future[Path]:
        if package not in self._downloads:
            on_bytes = partial(self._progress.download, package.file)
            self._downloads[package] = self._pool.submit(self._sources.fetch, package, on_bytes)
        return self._downloads[package]
