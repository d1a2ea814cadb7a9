"""Which TensorFlow builds and Pythons fit the request and the machine, before any solving."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import stacks
from tfresolve.knowledge.stacks import CudaBuild, Loads
from tfresolve.model.target import Platform, Target, is_supported_python
from tfresolve.model.versions import is_exact, overlap, starting_with
from tfresolve.resolve import hardware
from tfresolve.resolve.finder import Candidate
from tfresolve.resolve.needs import TENSORFLOW, Need, Obstacle, knobs_of
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.wishes import CUDA, PYTHON, Wishes

_VENDOR_HINT = "name NVIDIA's index with --extra-index-url"


@dataclass(frozen=True)
class Stack:
    target: Target
    wheel: Candidate
    build: CudaBuild | None
    """None on the CPU, and with a plug-in such as Metal."""

    @property
    def release(self) -> Version:
        return self.wheel.version

    def __str__(self) -> str:
        python, platform = self.target.python_minor, self.target.platform.name
        return f"TensorFlow {self.release} with Python {python} on {platform}"


class Stacks:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._index = scope.sources.index
        self._vendor = any(scope.wishes(t).vendor_build for t in scope.sample_targets())

    def releases(self, near: Version | None = None) -> list[Version]:
        """Those that the request admits: newest first, known series first, or nearest first."""
        published = self._index.project(self._distribution(None)).releases
        asked = [self._scope.wishes(t).on(TENSORFLOW) for t in self._scope.sample_targets()]
        admitted = [
            release
            for release in published
            if any(all(n.specifier.contains(release, True) for n in needs) for needs in asked)
        ]
        finals = [release for release in admitted if not release.is_prerelease]
        ordered = sorted(finals or admitted, key=lambda r: (stacks.is_known(r), r), reverse=True)
        if near:
            series = sorted({release.release[:2] for release in (*ordered, near)})
            origin = series.index(near.release[:2])
            ordered.sort(key=lambda release: abs(series.index(release.release[:2]) - origin))
        return ordered

    def no_release(self, asked: Sequence[Need]) -> Obstacle:
        name = self._distribution(None)
        if not self._index.project(name).releases:
            hint = _VENDOR_HINT if self._vendor else "check the index's address"
            return Obstacle(f"{self._index.address()} has no package called {name}", hint=hint)
        return Obstacle(
            "no release of TensorFlow matches",
            map(str, asked),
            knobs=knobs_of(asked),
            hint=_VENDOR_HINT if self._vendor else "",
        )

    def fails_all(self) -> Obstacle | None:
        """A wish that no release at all could meet, which the newest would explain poorly."""
        request, target = self._scope.request, self._scope.sample_targets()[0]
        series = (stacks.series_of(Version(name)) for name in stacks.known_series())
        builds = [build for one in series for build in one.gpu]
        asked = self._scope.wishes(target).on(CUDA)
        if not any(overlap(b.loads.cuda, *(need.specifier for need in asked)) for b in builds):
            known = _listed(dict.fromkeys(build.cuda for build in builds))
            return Obstacle(
                "no release of TensorFlow loads the CUDA that you ask for",
                [*map(str, asked), f"they were built for CUDA {known}"],
                knobs=knobs_of(asked),
            )
        releases = self._index.project(self._distribution(None)).releases
        first = min(file.uploaded[:10] for files in releases.values() for file in files)
        if request.as_of and request.as_of < first:
            return Obstacle(f"TensorFlow's first release came out on {first}", knobs=["as_of"])
        return None

    def pythons(self, release: Version) -> list[Version]:
        """Those with a wheel on any platform, newest first. Raises if the release is out."""
        found: set[Version] = set()
        for platform in self._scope.platforms:
            found.update(self.pythons_on(platform, release))
            hardware.check_processor(self._scope.request.hardware, platform, release)
        return sorted(found, reverse=True)

    def pythons_on(self, platform: Platform, release: Version) -> list[Version]:
        name = self._distribution(self.build(platform, release))
        files = self._index.project(name).releases.get(release, [])
        interpreters = {tag.interpreter for file in files for tag in file.tags}
        named = {Version(f"{i[2]}.{i[3:]}") for i in interpreters if i[3:].isdecimal()}
        pythons = [
            python
            for python in sorted(filter(is_supported_python, named))
            if any(Target(platform, python).rank(file.tags) is not None for file in files)
        ]
        if not pythons:
            hint = _VENDOR_HINT if self._vendor else ""
            raise Obstacle(f"{name} {release} has no wheel for {platform.name}", hint=hint)
        return pythons

    def build(self, platform: Platform, release: Version) -> CudaBuild | None:
        facts = stacks.platform_facts(platform.name)
        if self._vendor and platform.name == stacks.vendor_build().platform:
            return stacks.vendor_build()
        if not self._scope.gpu or facts.gpu_plugin:
            return None
        build = stacks.series_of(release).cuda_build(platform.name, release)
        if build is None:
            raise Obstacle(
                f"TensorFlow {release} can't use a GPU on {platform.name}",
                [facts.gpu_limit],
                hint=facts.alternative,
            )
        if stacks.is_known(release):
            return build
        # An unknown release says in its own metadata which CUDA it wants.
        loads = Loads(SpecifierSet(f">={build.cuda}"), SpecifierSet(f">={build.cudnn}"))
        return replace(build, loads=loads)

    def stack(self, platform: Platform, release: Version, python: Version) -> Stack:
        """Raises the obstacle that rules it out."""
        target = self._scope.target(platform, python)
        wishes = self._scope.wishes(target)
        build = self.build(platform, release)
        if build:
            hardware.cuda_choices(build, release, wishes, self._scope.request.hardware, platform)
        self._check_python(target, release, wishes)
        pinned = any(is_exact(need.specifier) for need in wishes.on(TENSORFLOW))
        wheel = self._scope.finder(target).pick(self._distribution(build), release, pinned)
        hardware.check_glibc(target, release, self._index.project(self._distribution(build)))
        if isinstance(wheel, str):
            knobs = ["as_of"] if self._scope.request.as_of else []
            raise Obstacle(f"TensorFlow {release} {wheel}", knobs=knobs)
        return Stack(target, wheel, build)

    def _check_python(self, target: Target, release: Version, wishes: Wishes) -> None:
        asked = wishes.on(PYTHON)
        available = self.pythons_on(target.platform, release)
        ranges = [need.specifier for need in asked]
        wanted = overlap(starting_with(target.python_minor), *ranges)
        if not overlap(*ranges):
            message = "the Pythons that you ask for contradict each other"
            raise Obstacle(message, map(str, asked), knobs=knobs_of(asked))
        if not wanted or target.python not in available:
            which = "the Python that you ask for" if asked else f"Python {target.python}"
            raise Obstacle(
                f"TensorFlow {release} has no wheel for {which} on {target.platform.name}",
                [*map(str, asked), f"it has wheels for Python {_listed(available)}"],
                knobs=knobs_of(asked),
            )
        for need in wishes.on(TENSORFLOW):
            if not need.specifier.contains(release, prereleases=True):
                raise Obstacle(f"TensorFlow {release} is ruled out", [str(need)])

    def _distribution(self, build: CudaBuild | None) -> str:
        if self._vendor:
            return stacks.vendor_build().distribution
        return build.distribution if build else stacks.names().default


def _listed(items: Iterable[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last
