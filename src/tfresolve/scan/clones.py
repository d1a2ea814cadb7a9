"""Tells a folder that holds several git repositories from one repository with its parts."""

import os
import re
from collections.abc import Sequence, Set
from pathlib import Path

from tfresolve.errors import InputError, first_few
from tfresolve.scan.facts import SourceFile
from tfresolve.scan.listing import Listing, parents, submodules_of, text_or_empty


def separate_in(listing: Listing) -> set[str]:
    """Return the outermost git repositories below the root, less the submodules."""
    root = listing.root
    folders = {folder for path in (*listing.sources, *listing.others) for folder in parents(path)}
    clones = {folder for folder in folders if folder and os.path.lexists(root / folder / ".git")}
    outermost = {folder for folder in clones if clones.isdisjoint(parents(folder))}
    return {f for f in outermost - set(submodules_of(root)) if not _is_absorbed(root, f)}


def check_one_project(root: Path, clones: Set[str], files: Sequence[SourceFile]) -> None:
    """Raise `InputError` if the files are of several clones that no code around them ties together.

    Clones are parts of one project if they lie in a git repository that has code of its own, or
    if the code beside them imports them.
    """
    around = [file for file in files if clones.isdisjoint(parents(file.path))]
    if around and os.path.lexists(root / ".git"):
        return
    read = {folder for file in files if not file.is_vendored for folder in parents(file.path)}
    used = {folder for file in around for path in file.local_imports for folder in parents(path)}
    apart = sorted((read - used) & set(clones))
    if len(apart) > 1:
        own = "; for the code beside them, name its files" if around else ""
        raise InputError(
            f"these are separate git repositories: {first_few(apart, 5)}",
            details=["each needs an environment of its own"],
            hint=f"run `tfresolve revive` inside each of them, such as {apart[0]}{own}",
        )


def _is_absorbed(root: Path, folder: str) -> bool:
    """Return whether git keeps a clone's history in a repository above, as for a submodule."""
    return bool(re.match(r"gitdir: .*\bmodules/", text_or_empty(root, f"{folder}/.git")))
