"""From a lock's name or folder to the lock, its environment and its sources."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfresolve.api import project
from tfresolve.errors import InputError
from tfresolve.host import detect, folders
from tfresolve.host.network import Network
from tfresolve.install.environment import Environment
from tfresolve.lock import fit, folder, lockfile
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.progress import Progress
from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class Place:
    lock: Lock
    folder: Path

    @classmethod
    def find(cls, reference: Reference | None) -> "Place":
        """Of several, the one for this machine."""
        found = folder.find_single(reference, detect.platform_name())
        return cls(lockfile.read(found / lockfile.FILE_NAME), found)

    @classmethod
    def find_runnable(cls, reference: Reference | None) -> "Place":
        place, here = cls.find(reference), detect.platform_name()
        if (platform := place.lock.platform) != here:
            raise InputError(
                f"{place.folder.as_posix()} is for {platform}, and this machine is {here}",
                hint=f"lock again with --platform {here}",
            )
        return place

    def environment(self, prefix: Reference | None) -> Environment:
        own = folders.own_prefix(self.lock, self.folder)
        chosen = Path(prefix).expanduser().resolve() if prefix else own
        return Environment(chosen, self.lock.target, dict(os.environ))

    def sources(
        self, network: Network, progress: Progress, bundles: Sequence[Reference] = ()
    ) -> Sources:
        for note in network.notes:
            progress.note(note)
        settings = network.settings(bundles=list(map(Path, bundles)))
        root = project.root_of(self.lock, self.folder)
        return Sources(replace(settings, project_dir=root), self.lock.request)

    def warn_of_shortfalls(self, progress: Progress) -> None:
        found = fit.shortfalls(self.lock, detect.this_computer())
        for shortfall in found:
            progress.warn(f"{self.lock.label} doesn't fit this machine: {shortfall}")
        if found:
            progress.note("`tfresolve lock --this-machine` chooses a stack that does")
