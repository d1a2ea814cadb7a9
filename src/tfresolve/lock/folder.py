"""Write locks to `lockfiles/NAME/PLATFORM/`, all or nothing, and find them there again."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.files import replacing
from tfresolve.lock import lockfile

DEFAULT_ROOT = Path("lockfiles")


Reference = str | os.PathLike[str]
"""A lock's folder, or its name."""


def write(texts: Mapping[Path, str]) -> None:
    """Write all of these files or none. A file that is unchanged isn't touched."""
    contents = {path: text.encode() for path, text in texts.items()}
    before = {path: path.read_bytes() if path.exists() else None for path in contents}
    try:
        _replace_together({path: new for path, new in contents.items() if new != before[path]})
    except BaseException:
        for path, old in before.items():
            with suppress(OSError):
                _restore(path, old)
        raise


def _replace_together(contents: dict[Path, bytes]) -> None:
    """Put every file on disk in full before the first takes its place."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content)


def _restore(path: Path, old: bytes | None) -> None:
    if old is None:
        path.unlink(missing_ok=True)
        path.parent.rmdir()
        path.parent.parent.rmdir()
    elif path.read_bytes() != old:
        _replace_together({path: old})


def find(references: Sequence[Reference], project: Path) -> list[Path]:
    """Return the lock folders that folders or names refer to; with none, all of the project's."""
    root = project / DEFAULT_ROOT
    if not references:
        if found := _locks_below(root):
            return found
        raise InputError(
            f"there is no lock under {root}",
            hint=_hint_from_below(project) or "make one with `tfresolve lock`, or name its folder",
        )
    return list(dict.fromkeys(f for reference in references for f in _find_one(reference, project)))


def find_single(reference: Reference | None, platform: str, project: Path) -> Path:
    """Return the one lock that is meant. Of several, it is the one for `platform`."""
    found = find([reference] if reference else [], project)
    fitting = [folder for folder in found if folder.name == platform] or found
    if len(fitting) > 1:
        raise InputError(
            "there are several locks to choose from",
            details=[folder.as_posix() for folder in fitting],
            hint="name one of them, as LOCK or with --lock",
        )
    return fitting[0]


def _find_one(reference: Reference, project: Path) -> list[Path]:
    path, root = project / reference, project / DEFAULT_ROOT
    if path.name == lockfile.FILE_NAME and path.is_file():
        return [path.parent]
    if found := _locks_below(path) or _locks_below(root / reference):
        return found
    names = sorted({folder.parent.name for folder in _locks_below(root)})
    raise InputError(
        f"there is no lock called {reference}",
        hint=f"choose from {', '.join(names)}"
        if names
        else _hint_from_below(project) or "make one with `tfresolve lock`",
    )


def _hint_from_below(project: Path) -> str:
    for depth, parent in enumerate(project.resolve().parents, 1):
        if _locks_below(parent / DEFAULT_ROOT):
            return f"there are locks in {'../' * depth}{DEFAULT_ROOT}; run this in {parent}"
    return ""


def _locks_below(folder: Path) -> list[Path]:
    patterns = (lockfile.FILE_NAME, f"*/{lockfile.FILE_NAME}", f"*/*/{lockfile.FILE_NAME}")
    return sorted(path.parent for pattern in patterns for path in folder.glob(pattern))
