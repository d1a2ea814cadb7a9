"""What earlier locks hold, to be chosen again wherever it still fits."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.version import InvalidVersion, Version

from tfresolve.errors import SourceError
from tfresolve.lock.model import Cuda, Lock
from tfresolve.model.packages import CondaPackage, PipPackage
from tfresolve.model.versions import minor_of
from tfresolve.resolve.preferences import Preferences
from tfresolve.sources.git import Revision

KEPT = "it is kept from an earlier lock"


@dataclass(frozen=True)
class Kept:
    locks: tuple[Lock, ...] = ()
    """One for each platform at most."""
    freed: frozenset[str] = frozenset()
    """The packages that are to move, by the names that those locks have for them."""
    nothing: bool = False
    """Whether all of them are."""

    @property
    def release(self) -> Version | None:
        stacks = (lock.stack for lock in self.locks if self._keeps(lock.stack.distribution))
        return next((Version(stack.tensorflow) for stack in stacks), None)

    @property
    def python(self) -> Version | None:
        locks = self.locks if self._keeps("python") else ()
        return next((Version(lock.target.python_minor) for lock in locks), None)

    def conda(self, platform: str) -> list[CondaPackage]:
        return [p for lock in self._on(platform) for p in lock.conda if self._keeps(p.name)]

    def pip(self, platform: str) -> list[PipPackage]:
        return [p for lock in self._on(platform) for p in lock.pip if self._keeps(p.name)]

    def build_tools(self, platform: str, sdist: str) -> list[PipPackage]:
        files = [file for p in self.pip(platform) if p.name == sdist for file in p.built_with]
        return [t for lock in self._on(platform) for t in lock.build_tools if t.file in files]

    def cuda(self, platform: str, release: Version) -> Cuda | None:
        """Another series chooses its own, and a CUDA that nobody supplied is none to hold on to."""
        for lock in self._on(platform):
            cuda = lock.stack.cuda
            whole = all(map(self._keeps, lock.stack.gpu_packages))
            if cuda and cuda.supplier != "system" and whole and _is_series(lock, release):
                return cuda
        return None

    def commit(self, wanted: Revision) -> Revision | None:
        """Where that branch or tag stood."""
        for package in (p for lock in self.locks for p in self.pip(lock.platform) if p.revision):
            pinned = Revision.parse(package.url)
            if replace(pinned, name=package.revision) == wanted:
                return pinned
        return None

    def preferences(
        self, platform: str, release: Version | None, proven: Mapping[str, frozenset[Version]]
    ) -> Preferences:
        proven, kept, freed = dict(proven), {}, set()
        for lock in self._on(platform):
            same_series = release is None or _is_series(lock, release)
            for holder, name, version in _distributions(lock):
                is_beyond = name in proven and version > max(proven[name])
                if holder in self.freed:
                    freed.add(name)
                    proven.pop(name, None)
                elif self.nothing:
                    if is_beyond and same_series:  # Updating all takes back no earlier update.
                        proven[name] |= {version}
                elif same_series or not is_beyond:  # An old TensorFlow breaks with later releases.
                    kept[name] = version
        return Preferences(proven, kept, frozenset(freed))

    def reconciled(self, lock: Lock) -> Lock:
        """A release that came out since changes no line of a package that stays."""
        earlier = {package.file: package for package in self.pip(lock.platform)}
        packages = []
        for package in lock.pip:
            if old := earlier.get(package.file):
                _check_hash(old, package)
            packages.append(replace(package, held_by=()) if old and not old.held_by else package)
        return replace(lock, pip=tuple(packages))

    def _keeps(self, name: str) -> bool:
        return not self.nothing and name not in self.freed

    def _on(self, platform: str) -> list[Lock]:
        return [lock for lock in self.locks if lock.platform == platform]


NOTHING_KEPT = Kept()


def _is_series(lock: Lock, release: Version) -> bool:
    return minor_of(lock.stack.tensorflow) == minor_of(release)


def _distributions(lock: Lock) -> Iterator[tuple[str, str, Version]]:
    """Each with the name of the package that holds it. pip's come last, and so win."""
    for package in lock.packages:
        for name, version in package.distributions.items():
            with suppress(InvalidVersion):  # conda allows versions that pip can't compare.
                yield package.name, name, Version(version)


def _check_hash(old: PipPackage, new: PipPackage) -> None:
    """A file of one's own may be built again; one on an index never changes."""
    is_published = not (old.url or new.url or new.local_file) and old.index == new.index
    if is_published and old.sha256 != new.sha256:
        raise SourceError(
            f"{new.file} is no longer the file that was locked",
            details=[f"the lock has  {old.sha256}", f"the index has {new.sha256}"],
            hint=f"try another mirror; if you trust the new file, `tfresolve update {new.name}`",
        )
