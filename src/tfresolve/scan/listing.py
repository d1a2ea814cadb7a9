"""Lists a repository's files, leaving out environments and version control."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, join

from tfresolve.errors import InputError
from tfresolve.scan import known
from tfresolve.scan.facts import Skipped

SOURCE_SUFFIXES = (".py", ".ipynb")

_IGNORED = {"__pycache__", "__MACOSX", "node_modules"}
_HIDDEN_BUT_READ = {".github", ".circleci", ".devcontainer", ".binder", ".ci", ".docker"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_INSTALLED = {"site-packages", "dist-packages"}
_VENDOR_FOLDERS = {"vendor", "_vendor", "vendored", "third_party", "thirdparty", "3rdparty"}
_SMALLEST_LIBRARY = 20
# Data sets hold millions of these, and no reader wants them.
_DATA_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".wav", ".npy", ".npz", ".xml", ".csv", ".pyc")


@dataclass(frozen=True)
class Listing:
    root: Path
    sources: tuple[str, ...]
    """Python files and notebooks, shallowest first."""
    others: tuple[str, ...]
    vendored: frozenset[str]
    """The folders that hold a copy of a library."""
    absent_submodules: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    def is_vendored(self, path: str) -> bool:
        return not self.vendored.isdisjoint(parents(path))


def parents(path: str) -> Iterator[str]:
    """Yield the folders above `path`, nearest first. The last is the root, which is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def list_files(root: Path) -> Listing:
    """Walk `root` breadth first, so that a limit cuts off the deepest files."""
    if not root.is_dir():
        raise InputError(f"{root} isn't a folder", hint="check the path")
    sources: list[str] = []
    others: list[str] = []
    skipped: list[Skipped] = []
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        for entry in _entries(root, folder, skipped):
            path = join(folder, entry.name)
            if entry.is_symlink() and (reason := _reason_to_skip_link(root, path)):
                skipped.append(Skipped(path, "symlink", reason))
            elif entry.is_dir():
                folders.append(path)
            elif entry.is_file():
                (sources if path.endswith(SOURCE_SUFFIXES) else others).append(path)
    vendored = _vendored(sources)
    skipped += (Skipped(f, "vendored", "only what other code imports was read") for f in vendored)
    absent = _absent_submodules(root, [*sources, *others])
    detail = "it is an empty git submodule; `git submodule update --init` fetches it"
    skipped += (Skipped(folder, "unreadable", detail) for folder in absent)
    return Listing(root, tuple(sources), tuple(others), frozenset(vendored), absent, tuple(skipped))


def read_limited(root: Path, path: str, largest: int) -> bytes | Skipped:
    """Return a file's content, or the reason for not reading it."""
    try:
        if (root / path).stat().st_size > largest:
            return Skipped(path, "too-large", f"larger than {largest >> 20} MB")
        return (root / path).read_bytes()
    except OSError as error:
        return Skipped(path, "unreadable", error.strerror or "")


def _entries(root: Path, folder: str, skipped: list[Skipped]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(root / folder) as found:
            entries = [entry for entry in found if _is_wanted(entry.name)]
    except OSError as error:
        skipped.append(Skipped(folder or ".", "unreadable", error.strerror or ""))
        return []
    names = {entry.name for entry in entries}
    is_old_virtualenv = "bin" in names and os.path.lexists(root / folder / "bin/activate_this.py")
    if folder and (
        names & _ENVIRONMENT_MARKS or is_old_virtualenv or basename(folder) in _INSTALLED
    ):
        skipped.append(Skipped(folder, "environment", "it holds installed packages"))
        return []
    return sorted(entries, key=lambda entry: entry.name)


def _is_wanted(name: str) -> bool:
    if name.startswith("."):
        return name in _HIDDEN_BUT_READ or name.endswith((".yml", ".yaml"))
    return name not in _IGNORED and not name.lower().endswith(_DATA_SUFFIXES)


def _reason_to_skip_link(root: Path, path: str) -> str:
    """Follow links to files, and one link to a folder of the repository, which imports may use."""
    try:
        target = (root / path).resolve(strict=True)
    except (OSError, RuntimeError):
        return "the link is broken, or a loop"
    if not target.is_dir():
        return ""
    folder = root / dirname(path)
    if folder.resolve().is_relative_to(target):
        return "the link is a loop"
    if not target.is_relative_to(root):
        return "the link leads out of the repository"
    return "the link is inside a linked folder" if folder.resolve() != folder else ""


def _absent_submodules(root: Path, paths: list[str]) -> tuple[str, ...]:
    content = read_limited(root, ".gitmodules", 1 << 20)
    if isinstance(content, Skipped):
        return ()
    declared = re.findall(r"^\s*path\s*=\s*(.*\S)", os.fsdecode(content), re.MULTILINE)
    filled = {folder for path in paths for folder in parents(path)}
    return tuple(folder for folder in declared if folder not in filled)


def _vendored(sources: list[str]) -> list[str]:
    """Return the vendor folders, and the large packages that are named as a known library is."""
    sizes = Counter(folder for path in sources for folder in parents(path))
    packages = {dirname(path) for path in sources if basename(path) == "__init__.py"}
    found = {
        folder
        for folder, size in sizes.items()
        if basename(folder).lower() in _VENDOR_FOLDERS
        or (
            basename(folder) in known.library_modules()
            and size >= _SMALLEST_LIBRARY
            and folder in packages
            and dirname(folder) not in packages
        )
        if size < len(sources)
    }
    return sorted(folder for folder in found if found.isdisjoint(parents(folder)))
