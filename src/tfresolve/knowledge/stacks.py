"""TensorFlow's distributions, and what each series was built for."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.tables import rows, table
from tfresolve.model.versions import ANY, minor_of
from tfresolve.records import from_table

ImportNeeds = Literal["", "libraries", "driver"]


@dataclass(frozen=True)
class Names:
    default: str
    all: tuple[str, ...]
    conda: tuple[str, ...]
    gpu: tuple[str, ...]
    cuda_extra: str
    extras: tuple[str, ...]
    source: str


@dataclass(frozen=True)
class Loads:
    cuda: SpecifierSet
    cudnn: SpecifierSet


@dataclass(frozen=True)
class CudaBuild:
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


@dataclass(frozen=True)
class Series:
    avx: bool
    gpu: tuple[CudaBuild, ...]

    def cuda_build(self, platform: str, release: Version) -> CudaBuild | None:
        builds = (build for build in self.gpu if build.platform == platform)
        return next((b for b in builds if b.releases.contains(release, prereleases=True)), None)


@dataclass(frozen=True)
class PlatformFacts:
    name: str
    source: str = ""
    gpu_limit: str = ""
    alternative: str = ""
    gpu_plugin: str = ""


@dataclass(frozen=True)
class _GlibcNeed:
    platform: str
    tensorflow: SpecifierSet
    python: str
    needs: Version
    source: str


@cache
def names() -> Names:
    return from_table(Names, table("tensorflow")["names"])


def known_series() -> list[str]:
    """Oldest first."""
    return sorted(table("stacks"), key=Version)


def is_known(release: Version) -> bool:
    return minor_of(release) in table("stacks")


@cache
def series_of(release: Version) -> Series:
    """The release's series. One that the table lacks is taken to be like the one before."""
    earlier = [name for name in known_series() if Version(name).release <= release.release[:2]]
    return from_table(Series, table("stacks")[earlier[-1] if earlier else known_series()[0]])


def newest_series_for(cuda: Version) -> Version | None:
    """The last one that was built for this CUDA or an earlier one."""
    fitting = (
        name for name in known_series() if Version(series_of(Version(name)).gpu[0].cuda) <= cuda
    )
    return max(map(Version, fitting), default=None)


@cache
def vendor_build() -> CudaBuild:
    """NVIDIA's own build, which brings its CUDA as plain dependencies."""
    row = dict(table("tensorflow")["vendor"])
    row["releases"] = f"=={row.pop('series')}.*"
    return from_table(CudaBuild, row)


@cache
def platform_facts(platform: str) -> PlatformFacts:
    known = rows(PlatformFacts, "tensorflow", "platform")
    return next((facts for facts in known if facts.name == platform), PlatformFacts(platform))


def undeclared_glibc(platform: str, release: Version, python: str) -> Version | None:
    """The glibc that a wheel needs where its tag says less."""
    for row in rows(_GlibcNeed, "tensorflow", "glibc"):
        if (row.platform, row.python) == (platform, python) and release in row.tensorflow:
            return row.needs
    return None
