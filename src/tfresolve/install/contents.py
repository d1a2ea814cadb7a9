"""Reads what a prefix holds from conda's and the wheels' records, and compares it with a lock."""

import base64
import csv
import json
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from tfresolve.files import sha256_of
from tfresolve.lock.model import Lock

SOURCE_FILE = "tfresolve-sha256"
"""In a dist-info folder: the hash or the commit of the locked file that it was installed from."""


@dataclass(frozen=True)
class InstalledPackage:
    manager: str
    name: str
    sha256: str
    """The hash of the package's file; empty if something else installed it."""
    record: Path
    files: Mapping[Path, str]
    """Each with its SHA-256, where that was recorded."""


@dataclass(frozen=True)
class Discrepancies:
    """Lists the ways in which a prefix differs from a lock. It is false if there are none."""

    missing: list[tuple[str, str]]
    """Each as its manager and its name."""
    unwanted: list[InstalledPackage]
    damaged: list[tuple[InstalledPackage, Path]]
    """Each with its first file that is gone or changed."""

    def __bool__(self) -> bool:
        return bool(self.missing or self.unwanted or self.damaged)


def installed(prefix: Path) -> list[InstalledPackage]:
    """Return the conda and pip packages in a prefix, whatever installed them."""
    conda = [_conda_record(prefix, path) for path in sorted(prefix.glob("conda-meta/*.json"))]
    owned = {path for package in conda for file in package.files for path in (file, file.parent)}
    patterns = ("lib/python*.*/site-packages", "Lib/site-packages")
    sites = {site.resolve() for pattern in patterns for site in prefix.glob(pattern)}
    records = sorted(record for site in sites for record in site.glob("*-info"))
    foreign = (r for r in records if r not in owned or (r / SOURCE_FILE).exists())
    return [*conda, *(_pip_record(prefix, record) for record in foreign)]


def compare(prefix: Path, lock: Lock, hash_files: bool = True) -> Discrepancies:
    """Compare a prefix with a lock. Damaged files are found only with `hash_files`."""
    wanted = {("conda", package.name): package.sha256 for package in lock.conda}
    wanted |= {("pip", package.name): package.identity for package in lock.pip}
    site = prefix / lock.target.site_packages
    kept: list[InstalledPackage] = []
    unwanted: list[InstalledPackage] = []
    for package in installed(prefix):
        in_place = package.manager == "conda" or package.record.parent == site
        fits = in_place and wanted.get((package.manager, package.name)) == package.sha256
        (kept if fits else unwanted).append(package)
    missing = sorted(wanted.keys() - {(package.manager, package.name) for package in kept})
    # A bootstrap tool's files are gone on purpose.
    replaced = set(superseded(lock))
    checked = [p for p in kept if p.manager == "pip" or p.name not in replaced]
    return Discrepancies(missing, unwanted, list(_damaged(checked)) if hash_files else [])


def superseded(lock: Lock) -> Iterator[str]:
    """Yield the conda packages that only get stock installers started, and that PyPI's replace."""
    from_pip = {package.name for package in lock.pip}
    for package in lock.conda:
        if from_pip & package.distributions.keys():
            yield package.name


def _damaged(packages: list[InstalledPackage]) -> Iterator[tuple[InstalledPackage, Path]]:
    # Two packages may ship one path, and either's copy will do.
    accepted: dict[Path, set[str]] = {}
    for package in packages:
        for path, sha256 in package.files.items():
            if path.suffix not in (".pyc", ".pyo"):
                accepted.setdefault(path, set()).add(sha256)

    def first_bad(package: InstalledPackage) -> Path | None:
        checked = (path for path in package.files if path in accepted)
        return next((path for path in checked if not _is_one_of(path, accepted[path])), None)

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for package, bad in zip(packages, pool.map(first_bad, packages), strict=True):
            if bad:
                yield package, bad


def _is_one_of(path: Path, hashes: set[str]) -> bool:
    try:
        return os.path.lexists(path) if "" in hashes else sha256_of(path) in hashes
    except OSError:
        return False


def _conda_record(prefix: Path, path: Path) -> InstalledPackage:
    try:
        record = json.loads(path.read_bytes())
        entries = record["paths_data"]["paths"]
        files = {prefix / entry["_path"]: _conda_hash(entry) for entry in entries}
        return InstalledPackage("conda", record["name"], record.get("sha256") or "", path, files)
    except (ValueError, KeyError, TypeError):
        return InstalledPackage("conda", path.stem.rsplit("-", 2)[0], "", path, {})


def _conda_hash(entry: dict[str, str]) -> str:
    if entry.get("path_type") != "hardlink":
        return ""
    return entry.get("sha256_in_prefix") or entry.get("sha256") or ""


def _pip_record(prefix: Path, record: Path) -> InstalledPackage:
    name = canonicalize_name(record.name.rpartition(".")[0].partition("-")[0])
    files: dict[Path, str] = {}
    try:
        source = record / SOURCE_FILE
        sha256 = source.read_text(encoding="utf-8") if source.exists() else ""
        for path, hashed, *_ in _record_rows(record):
            file = Path(os.path.normpath(record.parent / path))
            if file.is_relative_to(prefix):  # A record is untrusted, and says what to delete.
                algorithm, _, value = hashed.partition("=")
                files[file] = base64.urlsafe_b64decode(value + "==").hex() * (algorithm == "sha256")
    except (OSError, ValueError, csv.Error):
        sha256 = ""
    return InstalledPackage("pip", name, sha256, record, files)


def _record_rows(record: Path) -> list[list[str]]:
    if record.suffix == ".egg-info":  # From `setup.py install`, with paths relative to itself.
        lines = (record / "installed-files.txt").read_text(encoding="utf-8").splitlines()
        return [[f"{record.name}/{line}", ""] for line in lines]
    # Not installer's parser: it rewrites backslashes, which on Linux are part of a file's name.
    with (record / "RECORD").open(encoding="utf-8", newline="") as stream:
        return [row for row in csv.reader(stream) if row]
