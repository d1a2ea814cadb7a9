"""Which versions come first: those of the previous locks, and those that are proven."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.version import Version

from tfresolve.errors import SourceError
from tfresolve.lock.model import Cuda, Lock
from tfresolve.model.packages import CondaPackage, PipPackage
from tfresolve.model.urls import comparable
from tfresolve.model.versions import minor_of, version_of
from tfresolve.resolve.dependencies import PYTHON
from tfresolve.sources.git import Revision


@dataclass(frozen=True)
class Preferences:
    proven: Mapping[str, frozenset[Version]] = field(default_factory=dict)
    """The versions that were seen to work with this release of the framework."""
    locked: Mapping[str, Version] = field(default_factory=dict)
    """The versions in the previous lock. They come before all others."""
    upgrade: frozenset[str] = frozenset()
    """The packages that the user wants at their newest."""
    drops_gpus: Mapping[str, Version] = field(default_factory=dict)
    """The first version of a package that runs on fewer GPUs. Those from there on come last."""

    def ordered(self, name: str, newest_first: Sequence[Version]) -> list[Version]:
        """Return the proven versions, then older ones, then newer ones from the nearest on."""
        versions = self._proven_first(name, newest_first)
        return sorted(versions, key=lambda version: self.is_for_fewer_gpus(name, version))

    def is_for_fewer_gpus(self, name: str, version: Version) -> bool:
        return name in self.drops_gpus and version >= self.drops_gpus[name]

    def _proven_first(self, name: str, newest_first: Sequence[Version]) -> list[Version]:
        proven = self.proven.get(name)
        if not proven:
            return list(newest_first)
        newest = max(proven)
        older = [v for v in newest_first if v < newest and v not in proven]
        newer = [v for v in newest_first if v > newest]
        versions = [v for v in newest_first if v in proven] + older + newer[::-1]
        return sorted(versions, key=lambda v: v.is_prerelease and v not in proven)

    def upper_bounds(self) -> dict[str, Version]:
        """Return the preferences as limits, since conda's solver takes no ranking."""
        return {
            name: max(*versions, self.locked.get(name, min(versions)))
            for name, versions in self.proven.items()
        }


NO_PREFERENCES = Preferences()


@dataclass(frozen=True)
class PreviousLocks:
    """Each method answers with what stays: a package that is being upgraded is left out."""

    locks: tuple[Lock, ...] = ()
    """One for each platform at most."""
    upgrade: frozenset[str] = frozenset()
    """The packages to upgrade, by the names that those locks have for them."""
    upgrade_all: bool = False
    installed: Mapping[str, Version] = field(default_factory=dict)
    """The versions in an existing environment. They count as locked, on every platform."""

    @property
    def release(self) -> Version | None:
        for lock in self.locks:
            name = lock.stack.distribution
            if all(
                map(self._stays, (name, *(p.name for p in lock.conda if name in p.distributions)))
            ):
                return lock.stack.release
        return None

    @property
    def python(self) -> Version | None:
        locks = self.locks if self._stays(PYTHON) else ()
        return next((Version(lock.target.python_minor) for lock in locks), None)

    def conda(self, platform: str) -> list[CondaPackage]:
        return [p for lock in self._on(platform) for p in lock.conda if self._stays(p.name)]

    def pip(self, platform: str) -> list[PipPackage]:
        return [p for lock in self._on(platform) for p in lock.pip if self._stays(p.name)]

    def build_tools(self, platform: str, sdist: str) -> list[PipPackage]:
        files = [file for p in self.pip(platform) if p.name == sdist for file in p.built_with]
        return [t for lock in self._on(platform) for t in lock.build_tools if t.file in files]

    def cuda(self, platform: str, release: Version) -> Cuda | None:
        """Return the locked CUDA, unless the series changes or a GPU package is upgraded.

        The system's CUDA is never kept, since a real supplier may have appeared.
        """
        for lock in self._on(platform):
            cuda, stays = lock.stack.cuda, all(map(self._stays, lock.stack.gpu_packages))
            if cuda and cuda.supplier != "system" and stays and _is_same_series(lock, release):
                return cuda
        return None

    def commit(self, wanted: Revision) -> Revision | None:
        """Return the commit at which a git branch or tag was locked."""
        for package in (p for lock in self.locks for p in self.pip(lock.platform) if p.revision):
            pinned = Revision.parse(package.url)
            if comparable(str(replace(pinned, name=package.revision))) == comparable(str(wanted)):
                return replace(wanted, name=pinned.name)
        return None

    def preferences(
        self, platform: str, release: Version | None, proven: Mapping[str, frozenset[Version]]
    ) -> Preferences:
        """Combine the locked versions with those that are proven for a release."""
        proven, locked, upgrade = dict(proven), {}, set()
        for lock in self._on(platform):
            same_series = release is None or _is_same_series(lock, release)
            for package, name, version in _distributions(lock):
                is_unproven = name in proven and version > max(proven[name])
                if package in self.upgrade:
                    upgrade.add(name)
                    proven.pop(name, None)
                elif self.upgrade_all:
                    if is_unproven and same_series:  # Upgrading all undoes no earlier upgrade.
                        proven[name] |= {version}
                elif same_series or not is_unproven:  # Old frameworks break with later releases.
                    locked[name] = version
        return Preferences(proven, {**locked, **self.installed}, frozenset(upgrade))

    def reconcile(self, lock: Lock) -> Lock:
        """Check the hashes of the files that stay, and keep newer releases out of their entries."""
        before = {package.file: package for package in self.pip(lock.platform)}
        packages = []
        for package in lock.pip:
            if old := before.get(package.file):
                _check_hash(old, package)
            packages.append(replace(package, held_by=()) if old and not old.held_by else package)
        return replace(lock, pip=tuple(packages))

    def _stays(self, name: str) -> bool:
        return not self.upgrade_all and name not in self.upgrade

    def _on(self, platform: str) -> list[Lock]:
        return [lock for lock in self.locks if lock.platform == platform]


NO_PREVIOUS_LOCKS = PreviousLocks()


def _is_same_series(lock: Lock, release: Version) -> bool:
    return minor_of(lock.stack.release) == minor_of(release)


def _distributions(lock: Lock) -> Iterator[tuple[str, str, Version]]:
    """Yield the package, name and version of each distribution. pip's come last, and so win."""
    for package in lock.packages:
        for name, version in package.distributions.items():
            if comparable := version_of(version):
                yield package.name, name, comparable


def _check_hash(old: PipPackage, new: PipPackage) -> None:
    """Refuse a file on an index whose content has changed. A local file may be built again."""
    is_published = not (old.url or new.url or new.local_file)
    if is_published and comparable(old.index) == comparable(new.index) and old.sha256 != new.sha256:
        raise SourceError(
            f"{new.file} is no longer the file that was locked",
            details=[f"the lock has  {old.sha256}", f"the index has {new.sha256}"],
            hint=f"try another mirror; if you trust the new file, `tfresolve update {new.name}`",
        )
