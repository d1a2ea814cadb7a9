"""Lists a repository's files, leaving out environments and version control."""

import heapq
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from posixpath import basename, dirname, join, normpath

from tfresolve.errors import InputError
from tfresolve.parsers.text import LARGEST
from tfresolve.scan import known
from tfresolve.scan.facts import Skipped

SOURCE_SUFFIXES = (".py", ".ipynb")

_IGNORED = {"__pycache__", "__MACOSX", "node_modules", "lost+found"}
_HIDDEN_BUT_READ = {".github", ".circleci", ".devcontainer", ".binder", ".ci", ".docker"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_INSTALLED = {"site-packages", "dist-packages"}
_VENDOR_FOLDERS = {"vendor", "_vendor", "vendored", "third_party", "thirdparty", "3rdparty"}
_SUBMODULE_KEY = re.compile(r'(?m)^\s*(path|url)\s*=\s*"?(.*[^\s"])')
_SMALLEST_LIBRARY = 20
_MOST_LINKED_FOLDERS = 100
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
    closed: Mapping[str, Skipped] = field(default_factory=dict)
    """The folders that may hold code, and that we can't or won't enter.

    Each is among the `sources` as its `__init__.py`, which is the key here. So an import of one
    is still the repository's own.
    """
    is_complete: bool = True

    def is_vendored(self, path: str) -> bool:
        return not self.vendored.isdisjoint(parents(path))


def parents(path: str) -> Iterator[str]:
    """Yield the folders above `path`, nearest first. The last is the root, which is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def list_files(root: Path, most_folders: int | None = None) -> Listing:
    """List the files below `root`, shallowest first, so that a limit cuts off the deepest.

    A folder with many siblings waits, so that a data set can't use up `most_folders` before `src/`.
    """
    if not root.is_dir():
        raise InputError(f"{root} isn't a folder", hint="check the path")
    sources: list[str] = []
    others: list[str] = []
    skipped: list[Skipped] = []
    closed: list[Skipped] = []
    waiting, visited = [(1, "")], 0
    while waiting and visited != most_folders:
        (crowd, folder), visited = heapq.heappop(waiting), visited + 1
        try:
            entries = _entries(root / folder)
        except OSError as error:
            closed.append(_unreadable(folder or ".", error))
            continue
        if folder and _is_environment(root / folder, entries):
            skipped.append(Skipped(folder, "environment", "it holds installed packages"))
            continue
        folders = []
        for entry in entries:
            path = join(folder, entry.name)
            is_source = path.endswith(SOURCE_SUFFIXES)
            if entry.is_symlink() and (link := _unfollowed_link(root, path)):
                if is_source:
                    sources.append(path)  # The reader says why it can't be read, if it is needed.
                else:
                    (closed if _leads_out_to_code(root, path) else skipped).append(link)
            elif entry.is_dir():
                folders.append(path)
            elif entry.is_file():
                (sources if is_source else others).append(path)
        _enqueue(folders, crowd, waiting)
    sources.sort(key=_by_depth)
    others.sort(key=_by_depth)
    stand_ins = {normpath(join(skip.path, "__init__.py")): skip for skip in closed}
    sources += stand_ins
    vendored = _vendored(sources)
    skipped += (Skipped(f, "vendored", "only what other code imports was read") for f in vendored)
    absent = _absent_submodules(root, [*sources, *others])
    detail = "it is an empty git submodule; `git submodule update --init` fetches it"
    skipped += (Skipped(folder, "unreadable", detail) for folder in absent)
    files = tuple(sources), tuple(others)
    return Listing(
        root, *files, frozenset(vendored), absent, tuple(skipped), stand_ins, not waiting
    )


def _enqueue(siblings: list[str], crowd: int, waiting: list[tuple[int, str]]) -> None:
    for path in siblings:
        heapq.heappush(waiting, (crowd * len(siblings), path))


def _by_depth(path: str) -> tuple[int, list[str]]:
    return path.count("/"), path.split("/")


def read_limited(root: Path, path: str, largest: int = LARGEST) -> bytes | Skipped:
    """Return the content of a file in the repository, or the reason for not reading it."""
    try:
        if (root / path).is_symlink() and (link := _unfollowed_link(root, path)):
            return link
        if (root / path).stat().st_size > largest:
            hint = "make it smaller, by moving its data or its outputs elsewhere"
            return Skipped(path, "too-large", f"larger than {largest >> 20} MB", hint)
        return (root / path).read_bytes()
    except OSError as error:
        return _unreadable(path, error)


def text_or_empty(root: Path, path: str) -> str:
    """Return the text of a file in the repository, or "" if it is missing or may not be read."""
    content = read_limited(root, path)
    return "" if isinstance(content, Skipped) else content.decode(errors="replace")


def _unreadable(path: str, error: OSError) -> Skipped:
    return Skipped(path, "unreadable", error.strerror or "", "check that you may read it")


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        return sorted((entry for entry in found if _is_wanted(entry.name)), key=lambda e: e.name)


def _is_environment(folder: Path, entries: list[os.DirEntry[str]]) -> bool:
    names = {entry.name for entry in entries}
    is_old_virtualenv = "bin" in names and os.path.lexists(folder / "bin/activate_this.py")
    return bool(names & _ENVIRONMENT_MARKS) or is_old_virtualenv or folder.name in _INSTALLED


def _is_wanted(name: str) -> bool:
    if name.startswith("."):
        return name in _HIDDEN_BUT_READ or name.endswith((".yml", ".yaml"))
    return name not in _IGNORED and not name.lower().endswith(_DATA_SUFFIXES)


def _unfollowed_link(root: Path, path: str) -> Skipped | None:
    """Follow links within the repository: to files, and one to a folder, which imports may use."""
    link, folder = root / path, root / dirname(path)
    try:
        target = link.resolve(strict=True)
    except (OSError, RuntimeError):
        return Skipped(path, "symlink", "the link is broken, or a loop", "mend it or remove it")
    if folder.resolve().is_relative_to(target):
        return Skipped(path, "symlink", "the link is a loop", "mend it or remove it")
    if not target.is_relative_to(root.resolve()):
        hint = "put a copy in its place, or run from a folder that holds both"
        return Skipped(path, "symlink", "the link leads out of the repository", hint)
    if target.is_dir() and folder.resolve() != folder:
        return Skipped(path, "symlink", "the link is inside a linked folder")
    return None


def _leads_out_to_code(root: Path, link: str) -> bool:
    """Tell a link to code outside the repository from one to a data set, by names alone."""
    target = Path(os.path.realpath(root / link))
    if target.is_relative_to(root) or root.is_relative_to(target):
        return False
    folders = [target]
    for folder in islice(folders, _MOST_LINKED_FOLDERS):
        with suppress(OSError):
            if not _is_environment(folder, entries := _entries(folder)):
                if any(entry.name.endswith(SOURCE_SUFFIXES) for entry in entries):
                    return True
                folders += (Path(e) for e in entries if e.is_dir(follow_symlinks=False))
    return False


def submodules_of(root: Path) -> dict[str, str]:
    """Return the folders that a repository's `.gitmodules` names, each with its URL."""
    content = read_limited(root, ".gitmodules")
    text = "" if isinstance(content, Skipped) else os.fsdecode(content)
    sections = (dict(_SUBMODULE_KEY.findall(part)) for part in re.split(r"(?m)^\s*\[", text))
    return {keys["path"]: keys.get("url", "") for keys in sections if "path" in keys}


def _absent_submodules(root: Path, paths: list[str]) -> tuple[str, ...]:
    filled = {folder for path in paths for folder in parents(path)}
    return tuple(folder for folder in submodules_of(root) if folder not in filled)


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
