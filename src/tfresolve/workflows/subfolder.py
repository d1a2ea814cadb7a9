"""Find the project that a working folder is a part of."""

from collections.abc import Iterator
from pathlib import Path

from tfresolve.lock import folder
from tfresolve.workflows.on_disk import LockOnDisk


def project_above(start: Path, unlocked_too: bool = False) -> Path | None:
    """Return the way up to the nearest folder with a lock. None if `start` is a project itself.

    A package that such a lock installs is no project of its own, except for a new lock.
    With `unlocked_too`, a folder of the same repository counts if it has an input file.
    """
    if folder.has_locks(start):
        return None
    from tfresolve.inputs import discovery  # Most commands are typed beside their locks.

    above = list(_folders_above(start.resolve()))
    is_repository = bool(above) and (above[-1] / ".git").exists()
    for depth, place in enumerate(above, 1):
        has_input = unlocked_too and is_repository and discovery.default_files(place, True)
        if folder.has_locks(place) or has_input:
            is_project = bool(discovery.default_files(start, True))
            if is_project and (unlocked_too or not _is_installed_from(place, start)):
                return None
            return Path(*[".."] * depth)
    return None


def _is_installed_from(project: Path, package: Path) -> bool:
    """Whether one of a project's locks installs a folder as editable."""
    found = (LockOnDisk.read(place, project) for place in folder.find([], project))
    paths = (one.root / path for one in found for path in one.lock.projects.values())
    return any(path.resolve() == package.resolve() for path in paths)


def _folders_above(start: Path) -> Iterator[Path]:
    """Stop at the repository's root, and short of the home folder, which is nobody's project."""
    home = Path.home().resolve()
    for place in (start, *start.parents):
        if place == home:
            return
        if place != start:
            yield place
        if (place / ".git").exists():
            return
