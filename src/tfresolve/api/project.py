"""Tying a lock to the files that it was made from, by paths that hold in every clone."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.files import sha256_of
from tfresolve.inputs.text import relative
from tfresolve.lock.model import Lock

if TYPE_CHECKING:
    from tfresolve.inputs.gather import Gathered


def anchored(gathered: "Gathered", output: Path) -> "Gathered":
    """With paths that start at the request's root, or with no input if a file has no such path."""
    request, given = gathered.request, gathered.input
    if not given or not (given.flags.files or given.says or request.has_local_packages):
        return gathered
    output, root = output.resolve(), Path.cwd().resolve()
    typed = list(map(Path, given.flags.files))
    files = [file.parent.resolve() / file.name for file in typed]
    is_known = request.has_local_packages or _is_within(output, root)
    if not is_known and files and all(_is_within(file, output.parent) for file in files):
        root, is_known = output.parent, True
    request = replace(request, root=relative(root, output / "name/platform") if is_known else "")
    pairs = zip(typed, files, strict=True)
    if not all(f.is_file() and (not t.is_absolute() or _is_within(f, root)) for t, f in pairs):
        return replace(gathered, request=request, input=None)
    paths = tuple(relative(file, root) for file in files)
    is_text = not re.search("[\ud800-\udfff]", "".join(paths))
    given = replace(given, flags=replace(given.flags, files=paths))
    return replace(gathered, request=request, input=given if is_text else None)


def _is_within(path: Path, folder: Path) -> bool:
    """In that folder or its repository, so that the way there says nothing of this machine."""
    repository = next((f for f in (folder, *folder.parents) if (f / ".git").exists()), folder)
    return path.is_relative_to(repository) and repository.parent != repository


def root_of(lock: Lock, folder: Path) -> Path:
    """Where its relative paths start."""
    return (folder / lock.request.root if lock.request.root else Path()).resolve()


def local_changes(lock: Lock, root: Path) -> Iterator[tuple[str, str, str]]:
    """Each of the project's own package files that isn't as locked, with both its hashes."""
    for package in lock.pip:
        if place := package.local_file:
            found = sha256_of(root / place) if (root / place).is_file() else ""
            if found != package.sha256:
                yield place, package.sha256, found
