"""Puts locks and their files into a bundle, each file once, and then lists all that it holds."""

import hashlib
import json
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from tfresolve.files import is_file, remove_file, replacing, save, sha256_of, writing_in
from tfresolve.install import standalone
from tfresolve.install.bundle import bootstrap, readme, scripts
from tfresolve.install.standalone import BuiltWheel, Contents, Project
from tfresolve.install.unpacker import PARALLEL_DOWNLOADS
from tfresolve.lock import lockfile
from tfresolve.lock.model import Lock
from tfresolve.model.packages import Package, PipPackage
from tfresolve.parsers.archives import BROKEN_ARCHIVE
from tfresolve.progress import Progress
from tfresolve.sources.gateway import Sources, bundle_name


class Bundle:
    """The packages lie flat, so that one can be added by hand and `--find-links` finds them.

    Each lock has a folder, as under `lockfiles`. Its installer there says which files it needs, so
    a later `fetch` can add another lock.
    """

    def __init__(self, folder: Path, labels: Sequence[str], progress: Progress) -> None:
        """Open a bundle in which the locks of these labels are to be added or replaced."""
        self.folder = folder
        self._progress = progress
        plans = list(_plans_in(folder))
        self._earlier = _hashes_in(plans)
        self._hashes = _hashes_in([plan for plan in plans if plan["label"] not in labels])
        self._names: dict[Package, str] = {}

    def add_packages(self, lock: Lock, sources: Sources) -> list[str]:
        """Download a lock's packages and build tools. Return their names here."""
        packages = _packages_of(lock)
        for package in packages:
            name = bundle_name(package)
            # conda often has one name for the files of two platforms.
            if package.sha256 and self._hashes.setdefault(name, package.sha256) != package.sha256:
                name = f"{package.sha256[:8]}-{name}"
            self._names[package] = name
        distinct = {self._names[package]: package for package in packages}
        pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        try:
            with writing_in(self.folder):
                hashes = list(pool.map(partial(self._download, sources), distinct.values()))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self._hashes.update(zip(distinct, hashes, strict=True))
        return list(distinct)

    def add_wheel(self, wheel: Path) -> BuiltWheel:
        """Add a wheel that this machine has built."""
        name = f"built/{sha256_of(wheel)[:8]}/{wheel.name}"
        self._write({name: wheel.read_bytes()})
        return BuiltWheel(name, _glibc_of(wheel))

    def add_lock(
        self,
        lock: Lock,
        project: Project,
        built: Mapping[PipPackage, BuiltWheel],
        zstandard: Path | None,
    ) -> None:
        """Add a lock and its script, once its packages are here."""
        names = {package: self._names[package] for package in _packages_of(lock)}
        listed = [*names.values(), *(wheel.file for wheel in built.values())]
        for package in () if zstandard else (p for p in lock.conda if p.file.endswith(".conda")):
            archive, names[package] = names[package], f"repacked/{names[package]}.tar.gz"
            self._write({names[package]: bootstrap.repacked(self.folder / archive)})
            listed.append(names[package])
        python, python_files = self._add_bootstrap(lock, zstandard)
        script, copy = scripts.name_of(lock), f"{lock.label}/{lockfile.FILE_NAME}"
        about = {"script": script, "facts": list(readme.facts_of(lock, built))}
        hashes = {name: self._hashes[name] for name in (*listed, *python_files)}
        installer = standalone.installer(lock, project, Contents(names, built, hashes, about))
        self._write(
            {
                copy: lockfile.render(lock).encode(),
                f"{lock.label}/{scripts.INSTALLER}": installer,
                script: scripts.render(lock, python, hashlib.sha256(installer).hexdigest()),
            }
        )
        with suppress(OSError):  # Its disk may have no permissions.
            mode = (self.folder / script).stat().st_mode
            (self.folder / script).chmod(mode | (mode & 0o444) >> 2)

    def finish(self) -> tuple[Path, int]:
        """Write the README and the checksums. Return the former, and the bundle's size."""
        plans = list(_plans_in(self.folder))
        text, sums = self._index_names()
        self._write({text: readme.render(plans, self.folder.resolve().name, sums).encode()})
        own = [text, *(plan["about"]["script"] for plan in plans)]
        own += [f"{p['label']}/{n}" for p in plans for n in (lockfile.FILE_NAME, scripts.INSTALLER)]
        hashes = _hashes_in(plans)
        hashes |= {
            name: sha256_of(self.folder / name) for name in own if is_file(self.folder / name)
        }
        self._write({sums: "".join(f"{hashes[n]}  {n}\n" for n in sorted(hashes)).encode()})
        present = filter(is_file, (self.folder / name for name in hashes))
        return self.folder / text, sum(file.stat().st_size for file in present)

    def _index_names(self) -> tuple[str, str]:
        """Return the names of the README and the checksums. The user's own files stay."""
        text = self.folder / "README.md"
        is_ours = is_file(text) and text.read_bytes().startswith(readme.MARK.encode())
        is_free = is_ours or not (text.exists() or (self.folder / "SHA256SUMS").exists())
        return ("README.md", "SHA256SUMS") if is_free else ("README.bundle.md", "SHA256SUMS.bundle")

    def _download(self, sources: Sources, package: Package) -> str:
        """Put a package's file here, and return its hash. A commit's archive has none before."""
        name = self._names[package]
        known = package.sha256 or self._earlier.get(name, "")
        if self._holds(name, known):
            return known
        if known and not package.sha256:
            remove_file(self.folder / name)  # It would be taken for the commit.
        cached = sources.fetch(package, partial(self._progress.download, package.file))
        with replacing(self.folder / name) as scratch:
            shutil.copyfile(cached, scratch)
        return package.sha256 or sha256_of(self.folder / name)

    def _add_bootstrap(self, lock: Lock, zstandard: Path | None) -> tuple[str, list[str]]:
        """Return the name of the Python that the lock's script starts with, and its files."""
        packages = bootstrap.packages_of(lock)
        name = bootstrap.name_of(lock, [p.sha256 for p in packages], zstandard)
        known = {k: v for k, v in (self._earlier | self._hashes).items() if k.startswith(name)}
        if known and all(self._holds(*pair) for pair in known.items()):
            self._hashes |= known
            return name, list(known)
        self._progress.stage(f"packing a Python for {lock.label}")
        archives = [self.folder / self._names[package] for package in packages]
        self._write(files := bootstrap.files(lock, name, archives, zstandard))
        return name, list(files)

    def _holds(self, name: str, sha256: str) -> bool:
        return is_file(self.folder / name) and sha256_of(self.folder / name) == sha256

    def _write(self, files: Mapping[str, bytes]) -> None:
        save({self.folder / name: content for name, content in files.items()})
        self._hashes |= {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def _packages_of(lock: Lock) -> list[Package]:
    return [*lock.conda, *lock.pip, *lock.build_tools]


def _plans_in(folder: Path) -> Iterator[readme.Plan]:
    """Yield each lock's plan. A damaged one is left to its script to report."""
    for file in sorted(folder.glob(f"*/*/{scripts.INSTALLER}")):
        with suppress(KeyError, ValueError, *BROKEN_ARCHIVE), zipfile.ZipFile(file) as archive:
            plan = json.loads(archive.read(standalone.PLAN))
            if file.parent == folder / plan["label"]:
                yield plan


def _hashes_in(plans: Sequence[readme.Plan]) -> dict[str, str]:
    return {name: sha256 for plan in plans for name, sha256 in plan["hashes"].items()}


def _glibc_of(wheel: Path) -> list[int]:
    """Return the newest version of glibc whose symbols a wheel's compiled files name."""
    with zipfile.ZipFile(wheel) as archive:
        binaries = (c for c in map(archive.read, archive.namelist()) if c.startswith(b"\x7fELF"))
        found = (pair for c in binaries for pair in re.findall(rb"\0GLIBC_(\d+)\.(\d+)", c))
        return max(([int(major), int(minor)] for major, minor in found), default=[])
