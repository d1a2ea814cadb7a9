"""Installs wheels into a prefix and uninstalls them, without running the prefix's Python."""

import base64
import re
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.records import Hash, InvalidRecordEntry, RecordEntry
from installer.sources import WheelFile
from installer.utils import Scheme

from tfresolve.errors import InstallError
from tfresolve.files import remove_tree
from tfresolve.install.contents import SOURCE_FILE, InstalledPackage
from tfresolve.install.environment import Environment
from tfresolve.install.wheel_cache import Hashes, UnpackedWheel

_BAD_WHEEL = (
    InstallerError,
    InvalidRecordEntry,
    ValueError,
    KeyError,
    AssertionError,
    zipfile.BadZipFile,
    zlib.error,
)


_SITE = ("purelib", "platlib")
_NOT_A_MODULE = re.compile(r"[^/]+\.(dist-info|data(?!/(purelib|platlib)/))/")


@dataclass
class _Destination(SchemeDictionaryDestination):
    linked: Hashes = field(default_factory=dict)
    """The modules that are in place already."""
    written: dict[str, str] = field(default_factory=dict)

    def write_to_fs(
        self, scheme: Scheme, path: str, stream: BinaryIO, is_executable: bool
    ) -> RecordEntry:
        # What is there may be a hard link into the cache, or a link that leads elsewhere.
        self._path_with_destdir(scheme, path).unlink(missing_ok=True)
        entry = super().write_to_fs(scheme, path, stream, is_executable)
        if scheme in _SITE and entry.hash_ and not _NOT_A_MODULE.match(path):
            self.written[path] = base64.urlsafe_b64decode(entry.hash_.value + "==").hex()
        return entry

    def finalize_installation(
        self, scheme: Scheme, record_file_path: str, records: Iterable[tuple[Scheme, RecordEntry]]
    ) -> None:
        linked = (
            (scheme, RecordEntry(path, Hash("sha256", _in_base64(sha256)), None))
            for path, sha256 in self.linked.items()
        )
        super().finalize_installation(scheme, record_file_path, [*records, *linked])


def _in_base64(sha256: str) -> str:
    return base64.urlsafe_b64encode(bytes.fromhex(sha256)).decode().rstrip("=")


def install_wheel(
    wheel: Path, sha256: str, into: Environment, python: str, cached: UnpackedWheel | None = None
) -> None:
    """Install a wheel, linking its modules from `cached` if it can. Its scripts name `python`."""
    linked = cached.link() if cached else None
    with _open(wheel) as archive:
        try:
            _check_paths(archive)
            # installer would skip bytecode too, but with a warning that only a global filter hides.
            archive.filelist = [
                m for m in archive.filelist if "/__pycache__/" not in f"/{m.filename}"
            ]
            if linked:
                archive.filelist = [m for m in archive.filelist if _NOT_A_MODULE.match(m.filename)]
            source = WheelFile(archive)
            folders = {
                **dict.fromkeys(_SITE, into.site_packages),
                "scripts": into.scripts,
                "headers": into.prefix / "include" / source.distribution,
                "data": into.prefix,
            }
            destination = _Destination(
                {scheme: str(folder) for scheme, folder in folders.items()},
                interpreter=python,
                script_kind="win-amd64" if into.target.platform.windows else "posix",
                linked=linked or {},
            )
            extra = {"INSTALLER": b"tfresolve\n", SOURCE_FILE: sha256.encode()}
            installer.install(source, destination, extra)
        except _BAD_WHEEL as error:
            raise _bad_wheel(wheel, error) from None
    if cached and not linked:
        cached.store_modules(destination.written)


def uninstall(package: InstalledPackage, prefix: Path) -> None:
    remove_files(package.files, prefix)
    if package.record.is_dir():
        remove_tree(package.record)
    else:
        package.record.unlink(missing_ok=True)


def remove_files(files: Iterable[Path], prefix: Path) -> None:
    """Remove files, with their bytecode and any folders left empty, which Python would import."""
    folders: set[Path] = set()
    for file in files:
        if not file.is_dir() or file.is_symlink():
            file.unlink(missing_ok=True)
        if file.suffix == ".py":
            file.with_suffix(".pyc").unlink(missing_ok=True)
        folders.update(parent for parent in file.parents if prefix in parent.parents)
    for folder in sorted(folders, reverse=True):
        for compiled in folder.glob("__pycache__/*.pyc"):
            if not (folder / f"{compiled.name.partition('.')[0]}.py").exists():
                compiled.unlink()
        for empty in (folder / "__pycache__", folder):
            with suppress(OSError):
                empty.rmdir()


def _open(wheel: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(wheel)
    except zipfile.BadZipFile as error:
        raise _bad_wheel(wheel, error) from None


def _check_paths(archive: zipfile.ZipFile) -> None:
    for name in archive.namelist():
        parts = name.replace("\\", "/").split("/")
        if ".." in parts or not parts[0] or ":" in parts[0]:
            raise ValueError(f"its member {name} lies outside the wheel")


def _bad_wheel(wheel: Path, error: Exception) -> InstallError:
    return InstallError(
        f"{wheel.name} isn't a sound wheel",
        details=[str(error.args[-1]) if error.args else type(error).__name__],
        hint="lock another version of that package",
    )
