"""The frameworks that tfresolve locks. Each is one folder of `constraints/frameworks/`."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import tables
from tfresolve.model.versions import ANY, minor_of

ImportNeeds = Literal["", "libraries", "driver"]


class Loads(NamedTuple):
    """The versions of CUDA and cuDNN that a build can load."""

    cuda: SpecifierSet
    cudnn: SpecifierSet


class CudaBuild(NamedTuple):
    """The wheels of one series that can use an NVIDIA GPU on one platform."""

    platform: str
    distribution: str
    cuda: str
    cudnn: str
    loads: Loads
    capabilities: tuple[Version, ...]
    libraries: tuple[str, ...]
    source: str
    releases: SpecifierSet = ANY
    import_needs: ImportNeeds = ""


class Series(NamedTuple):
    """All releases with the same X.Y."""

    avx: bool
    gpu: tuple[CudaBuild, ...]


_DEFAULT = "tensorflow"


class PlatformFacts(NamedTuple):
    """How a framework uses a GPU on one platform, or why it can't."""

    name: str
    source: str = ""
    gpu_limit: str = ""
    alternative: str = ""
    gpu_plugin: str = ""


class UndeclaredGlibc(NamedTuple):
    """Wheels that need a newer glibc than their tag says."""

    platform: str
    releases: SpecifierSet
    python: str
    needs: Version
    source: str


class Companion(NamedTuple):
    """A package that is released for one series of a framework at a time."""

    source: str
    pairs: Mapping[str, SpecifierSet] = {}
    same_series: SpecifierSet | None = None
    newer_breaks: bool = False

    def paired_with(self, release: Version) -> SpecifierSet | None:
        """Return its versions that go with this release of the framework, if any do."""
        for releases, own in self.pairs.items():
            if release.base_version in SpecifierSet(releases):
                return own
        if self.same_series is not None and release.base_version in self.same_series:
            return SpecifierSet(f"=={minor_of(release)}.*")
        return None


@dataclass(frozen=True, eq=False)
class Framework:
    """One `framework.toml`. The other tables of its folder are read when they are needed."""

    name: str
    title: str
    module: str
    alias: str
    example: str
    distributions: tuple[str, ...]
    conda_names: tuple[str, ...]
    gpu_distributions: tuple[str, ...]
    nightlies: tuple[str, ...]
    name_prefixes: tuple[str, ...]
    cuda_extra: str
    extras: tuple[str, ...]
    discontinued: tuple[str, ...]
    source: str
    platforms: tuple[PlatformFacts, ...]
    glibc: tuple[UndeclaredGlibc, ...]
    vendor: CudaBuild
    """NVIDIA's own build, which brings its CUDA as plain dependencies."""

    @property
    def series(self) -> Mapping[str, Series]:
        return tables.read_entries(Series, f"frameworks/{self.name}/builds")

    @property
    def companions(self) -> Mapping[str, Companion]:
        return tables.read_entries(Companion, f"frameworks/{self.name}/companions")

    def goes_by(self, name: str) -> bool:
        """Whether this is one of its names, on PyPI or on conda."""
        return name in self.distributions or name in self.conda_names

    def is_nightly(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.nightlies)

    def known_series(self) -> list[Version]:
        """Return the X.Y of each series in the table, oldest first."""
        return sorted(map(Version, self.series))

    def knows(self, release: Version) -> bool:
        return minor_of(release) in self.series

    def series_of(self, release: Version) -> Series:
        """Return the release's series. One that the table lacks counts as the one before it."""
        if self.knows(release):
            return self.series[minor_of(release)]
        known = self.known_series()
        earlier = [series for series in known if series.release <= release.release[:2]]
        return self.series[str(earlier[-1] if earlier else known[0])]

    def cuda_build(self, platform: str, release: Version) -> CudaBuild | None:
        builds = (build for build in self.series_of(release).gpu if build.platform == platform)
        return next((b for b in builds if b.releases.contains(release, prereleases=True)), None)

    def newest_series_for(self, cuda: Version) -> Version | None:
        """Return the last series that was built for this CUDA or an earlier one."""
        fitting = (s for s in self.known_series() if Version(self.series_of(s).gpu[0].cuda) <= cuda)
        return max(fitting, default=None)

    def facts_for(self, platform: str) -> PlatformFacts:
        return next((f for f in self.platforms if f.name == platform), PlatformFacts(platform))

    def undeclared_glibc(self, platform: str, release: Version, python: str) -> Version | None:
        """Return the glibc that a wheel needs, where its tag says less."""
        for row in self.glibc:
            if (row.platform, row.python) == (platform, python) and release in row.releases:
                return row.needs
        return None

    def proven_versions(self, release: Version) -> dict[str, frozenset[Version]]:
        """Return the versions of each dependency with which the series passed `verify`."""
        table = tables.read_entries(dict[str, str], f"frameworks/{self.name}/proven")
        series = table.get(minor_of(release), {})
        return {name: frozenset(map(Version, text.split())) for name, text in series.items()}


@cache
def all_frameworks() -> dict[str, Framework]:
    names = sorted(path.parent.name for path in tables.FOLDER.glob("frameworks/*/framework.toml"))
    return {name: tables.read(Framework, f"frameworks/{name}/framework") for name in names}


def default() -> Framework:
    """Return the framework that every request holds, and that a lock's `[stack]` describes."""
    return all_frameworks()[_DEFAULT]


def framework_of(name: str) -> Framework | None:
    """Return the framework that a PyPI or conda package is a build of, if it is one."""
    return next((f for f in all_frameworks().values() if f.goes_by(name)), None)
