"""Decides which packages stay in a prefix and which are installed, and gets the latter ready."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tfresolve.install.conda_packages import UnpackedCondaPackage, intended_path
from tfresolve.install.differences import Differences
from tfresolve.install.file_state import FileState, folders_of
from tfresolve.install.manifest import OWN, Entry, is_superseded
from tfresolve.install.unpacker import Unpacked, Unpacker
from tfresolve.install.wheels import UnpackedWheel
from tfresolve.knowledge.suppliers import is_nvidia_wheel
from tfresolve.lock.model import Lock
from tfresolve.model.packages import CondaPackage, Package, PipPackage


@dataclass(frozen=True)
class InstallPlan:
    kept: Sequence[Entry]
    removed: Sequence[Entry]
    """With those that are then installed again."""
    added: Mapping[Package, Unpacked | None]
    """In the order of installing. An sdist has None, since it is built in the environment."""
    damaged: frozenset[str]

    @property
    def conda(self) -> list[UnpackedCondaPackage]:
        return [p for p in self.added.values() if isinstance(p, UnpackedCondaPackage)]

    @property
    def independent_wheels(self) -> dict[Package, UnpackedWheel]:
        """The wheels that need not wait for the conda packages, in the order of installing."""
        taken = {path for one in self.conda for path in one.files}
        # A conda package may have a link where a wheel has a folder.
        links = {p for one in self.conda for p, state in one.files.items() if not state.mode}
        found = {}
        for package, wheel in self.added.items():
            if wheel is None:  # Nothing is known yet of an sdist's files.
                break
            if not isinstance(wheel, UnpackedWheel):
                continue
            if taken.isdisjoint(wheel.files) and links.isdisjoint(folders_of(wheel.files)):
                found[package] = wheel
            else:
                taken.update(wheel.files)
        return found


def make(lock: Lock, differences: Differences, unpacker: Unpacker) -> InstallPlan:
    """Return the smallest change that brings the prefix in line with the lock."""
    locked = {(package.manager, package.name): package for package in lock.packages}
    damaged = frozenset(entry.name for entry, _ in differences.damaged)
    # The scripts and binaries of a moved environment name the old prefix.
    kept = [e for e in differences.intact if e.manager != OWN and not differences.moved_from]
    kept = [entry for entry in kept if entry.name not in to_build(lock)]
    kept = [e for e in kept if not unpacker.names_another_url(e, locked[e.manager, e.name])]
    earlier = [*differences.intact, *(entry for entry, _ in differences.damaged)]
    added: dict[Package, Unpacked | None] = {}
    while True:
        staying = {(entry.manager, entry.name) for entry in kept}
        needed = [p for key, p in locked.items() if key not in staying and p not in added]
        needed.sort(key=lambda package: _likely_size(package, lock), reverse=True)
        added |= unpacker.unpack_all(needed, damaged)
        removed = [
            *differences.unwanted,
            *(e for e in earlier if (e.manager, e.name) not in staying),
        ]
        changing = [*removed, *unfinished_entries(added, lock)]
        unaffected = _apart_from(changing, kept)
        if len(unaffected) == len(kept):
            ordered = sorted(added, key=lambda package: rank(package, lock))
            return InstallPlan(
                kept, removed, {package: added[package] for package in ordered}, damaged
            )
        kept = unaffected


def to_build(lock: Lock) -> set[str]:
    """Return the projects that their own back ends install. Each time, that is done anew."""
    return {package.name for package in lock.editable if package.backend_tools is not None}


def unfinished_entries(added: Mapping[Package, Unpacked | None], lock: Lock) -> list[Entry]:
    """Return entries that list what the packages are going to install."""
    return [
        Entry(package.manager, package.name, "", unpacked.files)
        for package, unpacked in added.items()
        if unpacked
        and not (
            isinstance(unpacked, UnpackedCondaPackage) and is_superseded(unpacked.package, lock)
        )
    ]


def rank(package: Package, lock: Lock) -> tuple[bool, bool, bool, bool, str]:
    """Wheels come before sdists, whose setup.py may import them. The framework wins any clash."""
    is_pip = isinstance(package, PipPackage)
    is_sdist = isinstance(package, PipPackage) and not package.is_wheel
    return (
        is_pip,
        is_sdist,
        package in lock.editable,
        package.name == lock.stack.distribution,
        package.name,
    )


def _likely_size(package: Package, lock: Lock) -> float:
    """The largest start first, since the install waits for them. A lock has no size of a wheel."""
    if isinstance(package, CondaPackage):
        return package.size
    is_large = package.name == lock.stack.distribution or is_nvidia_wheel(package.name)
    return math.inf if is_large else 0


def _apart_from(changing: Iterable[Entry], kept: Sequence[Entry]) -> list[Entry]:
    """Return the kept packages whose files no changing package overwrites or has overwritten."""
    states: dict[str, set[FileState]] = {}
    conda_paths: set[str] = set()
    for entry in changing if kept else ():
        for path, state in entry.files.items():
            states.setdefault(path, set()).add(state)
        if entry.manager == "conda":
            conda_paths.update(map(intended_path, entry.files))

    def is_apart(entry: Entry) -> bool:
        # conda's linker rewrites the records of packages that share a path, even with equal files.
        if entry.manager == "conda" and not conda_paths.isdisjoint(map(intended_path, entry.files)):
            return False
        return all(
            states[path] == {entry.files[path]} for path in entry.files.keys() & states.keys()
        )

    return list(filter(is_apart, kept))
