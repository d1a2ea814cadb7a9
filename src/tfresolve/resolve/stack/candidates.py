"""List the leading framework's releases and Pythons that fit the request and the machine."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.builds import CudaBuild
from tfresolve.knowledge.system_libraries import glibc_of
from tfresolve.model.machine import MachineNeeds
from tfresolve.model.target import Platform, Target, is_supported_python, system_version
from tfresolve.model.versions import ANY, is_exact, minor_of, overlap, starting_with
from tfresolve.parsers.index_page import File
from tfresolve.resolve import conflicts
from tfresolve.resolve.conflicts import Conflict, MachineMisfit, Rejection
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import CUDA, PYTHON, Candidate, Option, range_of
from tfresolve.resolve.solution import NO_RELEASE, GpuBuild, Stack
from tfresolve.resolve.stack import channel
from tfresolve.resolve.stack.builds import cuda_builds, first_fitting
from tfresolve.resolve.stack.sharing import with_others

ANY_PYTHON = Version("3.99")


class StackCandidates:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._framework = framework = context.framework
        self._hardware = context.request.hardware
        vendor = framework.vendor
        is_vendor = vendor and any(
            vendor.distribution in r.names for r in context.sample_requirements
        )
        self._vendor = vendor if is_vendor else None
        self._distribution = self._vendor.distribution if self._vendor else framework.name
        # Each stack of a release asks these again.
        self._in_channel = cache(self._channels_offers)
        self._wheels_pythons = cache(self._pythons_with_wheels)

    def releases(self, near: Version | None = None) -> list[Version]:
        """Return the releases that the request allows: known series first, and newest first.

        With `near`, the series that are closest to it come first.
        """
        asked = [r.on(self._framework.name) for r in self._context.sample_requirements]
        allowed = [
            release
            for release in self._releases(self._distribution)
            if any(all(limit.allows(release) for limit in limits) for limits in asked)
            if self._context.from_channel.get(self._framework, ANY).contains(release, True)
        ]
        finals = [release for release in allowed if not release.is_prerelease]
        ordered = sorted(finals or allowed, key=lambda r: (self._framework.knows(r), r))[::-1]
        if near:
            series = sorted({release.release[:2] for release in (*ordered, near)})
            origin = series.index(near.release[:2])
            ordered.sort(key=lambda release: abs(series.index(release.release[:2]) - origin))
        return ordered

    def why_no_release(self) -> Conflict:
        name = self._distribution
        if not self._releases(name):
            return conflicts.NoRelease(name, self._context.sources.index.display_url())
        asked = self._context.sample_requirements[0].on(self._framework.name)
        return conflicts.NoRelease(name, causes=tuple(asked))

    def conflict_of_every_release(self) -> Conflict | None:
        """Return a limit that no release at all could meet, which the newest explains poorly."""
        builds = [build for series in self._framework.series.values() for build in series.gpu]
        asked = self._context.sample_requirements[0].on(CUDA)
        if not any(overlap(build.loads.cuda, range_of(asked)) for build in builds):
            return conflicts.NoReleaseLoadsCuda(causes=tuple(asked))
        releases = self._releases(self._distribution)
        first = min(file.uploaded[:10] for files in releases.values() for file in files)
        as_of = self._context.request.as_of
        limits = self._context.sample_requirements[0].on(self._framework.name)
        is_early = as_of and as_of < first and not is_exact(range_of(limits))
        return conflicts.BeforeFirstRelease(first, option=Option.AS_OF) if is_early else None

    def pythons(self, release: Version) -> list[Version] | Conflict:
        """Return the Pythons for which a release has a wheel on any platform, newest first."""
        found: set[Version] = set()
        for platform in self._context.platforms:
            pythons = self._pythons_on(platform, release)
            if isinstance(pythons, Conflict):
                return pythons
            needs = MachineNeeds(avx=platform.x86 and self._framework.series_of(release).avx)
            if misfit := next(hardware.misfits(needs, self._hardware), None):
                return MachineMisfit(release, self._hardware, misfit)
            found.update(pythons)
        return sorted(found, reverse=True)

    def is_wanted(self, python: Version) -> bool:
        """Whether the request allows this Python on its first platform."""
        target = self._context.target(self._context.platforms[0], python)
        asked = self._context.requirements(target).on(PYTHON)
        return overlap(starting_with(str(python)), range_of(asked))

    def stack(self, platform: Platform, release: Version, python: Version) -> Stack | Conflict:
        target, release = self._context.target(platform, python), self._on(platform, release)
        if (offers := self._in_channel(platform, release)) is not None:
            return self._python_conflict(target, release) or self._of_channel(
                target, release, offers[python]
            )
        builds = self._builds(platform, release)
        if isinstance(builds, Conflict):
            return builds
        gpu = first_fitting(builds, release, target, self._context) if builds else None
        if isinstance(gpu, Conflict):
            return gpu
        name = self._distribution_on(platform, release, builds)
        conflict = self._python_conflict(target, release)
        if conflict := conflict or self._glibc_conflict(target, release, name):
            return conflict
        wheel = self._wheel(name, target, release)
        if isinstance(wheel, Conflict):
            return wheel
        return with_others(Stack(target, wheel, gpu), self._context)

    def _wheel(self, name: str, target: Target, release: Version) -> Candidate | Conflict:
        asked = self._context.requirements(target).on(self._framework.name)
        wheel = self._context.finder(target).pick(name, release, pinned=is_exact(range_of(asked)))
        if isinstance(wheel, Rejection):
            option = Option.AS_OF if self._context.request.as_of else None
            return conflicts.RejectedWheel(release, wheel, option=option)
        return wheel

    def _channels_offers(
        self, platform: Platform, release: Version
    ) -> dict[Version, GpuBuild | None] | None:
        """Return the channel's builds by their Python, if they take the place of the wheels."""
        context, framework = self._context, self._framework
        if not channel.serves(context, framework, platform):
            return None
        target, builds = context.target(platform, ANY_PYTHON), self._builds(platform, release)
        if framework in context.from_channel:
            return channel.offers(context, framework, target, release)
        if isinstance(builds, Conflict):
            return None
        is_unfit = builds and isinstance(first_fitting(builds, release, target, context), Conflict)
        if is_unfit or not self._wheels_pythons(framework.name, platform, release):
            return channel.offers(context, framework, target, release) or None
        return None

    def _of_channel(
        self, target: Target, release: Version, gpu: GpuBuild | None
    ) -> Stack | Conflict:
        framework = self._framework
        build = channel.build_of(self._context, framework, target, release, gpu)
        if isinstance(build, Conflict):
            return replace(build, framework=None)
        wheel: Candidate | Conflict = Candidate(framework.name, release)
        if framework.compiled_part:  # The rest of it is pure Python, and stays the index's.
            wheel = self._wheel(framework.name, target, release)
        if isinstance(wheel, Conflict):
            return wheel
        return with_others(Stack(target, wheel, gpu, from_channel=(build,)), self._context)

    def _releases(
        self, name: str, platform: Platform | None = None
    ) -> Mapping[Version, list[File]]:
        target = Target(platform or self._context.platforms[0], ANY_PYTHON)
        return self._context.finder(target).project(name).releases

    def _on(self, platform: Platform, release: Version) -> Version:
        """Return a release as the platform's index has it, with or without a local version."""
        releases = self._releases(self._distribution, platform)
        same = (other for other in releases if other.public == release.public)
        return release if release in releases else next(same, release)

    def _builds(self, platform: Platform, release: Version) -> list[CudaBuild] | Conflict:
        """Return the builds to choose from; none where no CUDA is needed."""
        framework = self._framework
        if self._vendor and platform.name == self._vendor.platform:
            return [self._vendor]
        without_cuda = framework.facts_for(platform.name).has_gpu_without_cuda
        if without_cuda or not self._context.uses_gpu(framework):
            return []
        builds = cuda_builds(framework, platform, release)
        return builds or conflicts.NoGpuBuild(release, platform.name)

    def _distribution_on(
        self, platform: Platform, release: Version, builds: list[CudaBuild]
    ) -> str:
        if builds or self._vendor:
            return builds[0].distribution if builds else self._distribution
        framework = self._framework
        is_held_back = framework.name in self._context.request.cpu_only
        earlier = framework.facts_for(platform.name).earlier_distribution
        names = filter(None, [framework.cpu_distribution * is_held_back, framework.name, earlier])
        return next(
            (n for n in names if self._wheels_pythons(n, platform, release)), framework.name
        )

    def _compiled_files(self, name: str, platform: Platform, release: Version) -> list[File]:
        """Return the files that decide where a release runs: its own, or its compiled part's."""
        part = self._framework.compiled_part
        releases = self._releases(part or name, platform)
        if part:
            paired = self._framework.companions[part].paired_with(release) or ANY
            release = max((r for r in paired.filter(releases) if r <= release), default=release)
        return releases.get(release, [])

    def _pythons_with_wheels(
        self, name: str, platform: Platform, release: Version
    ) -> list[Version]:
        files = self._compiled_files(name, platform, release)
        interpreters = {tag.interpreter for file in files for tag in file.tags}
        named = {Version(f"{i[2]}.{i[3:]}") for i in interpreters if i[3:].isdecimal()}
        return [
            python
            for python in sorted(filter(is_supported_python, named))
            if any(Target(platform, python).rank(file.tags) is not None for file in files)
        ]

    def _pythons_on(self, platform: Platform, release: Version) -> list[Version] | Conflict:
        release = self._on(platform, release)
        if (offers := self._in_channel(platform, release)) is not None:
            name = self._framework.compiled_distribution
            return sorted(offers) or conflicts.NoPlatformWheel(name, release, platform.name)
        builds = self._builds(platform, release)
        if isinstance(builds, Conflict):
            return builds
        name = self._distribution_on(platform, release, builds)
        missing = self._framework.compiled_part or name
        pythons = self._wheels_pythons(name, platform, release)
        return pythons or conflicts.NoPlatformWheel(missing, release, platform.name)

    def _python_conflict(self, target: Target, release: Version) -> Conflict | None:
        available = self._pythons_on(target.platform, release)
        if isinstance(available, Conflict):
            return available
        requirements = self._context.requirements(target)
        asked = tuple(requirements.on(PYTHON))
        if not overlap(range_of(asked)):
            return conflicts.ContradictoryPythons(causes=asked)
        is_wanted = overlap(starting_with(target.python_minor), range_of(asked))
        if not is_wanted or target.python not in available:
            return conflicts.NoPythonWheel(release, target, tuple(available), causes=asked)
        for limit in requirements.on(self._framework.name):
            if not limit.allows(release):
                return conflicts.ExcludedRelease(release, causes=(limit,))
        return None

    def _glibc_conflict(self, target: Target, release: Version, name: str) -> Conflict | None:
        if not target.glibc:
            return None
        any_glibc, python = Target(target.platform, target.python), target.python_minor
        files = self._compiled_files(name, target.platform, release)
        tags = [tag for file in files for tag in file.tags]
        fitting = [tag.platform for tag in tags if any_glibc.rank([tag]) is not None]
        tagged = min(filter(None, map(system_version, fitting)), default="")
        needed = glibc_of(self._framework, name, target.platform.name, release, python) or tagged
        misfit = next(hardware.misfits(MachineNeeds(glibc=str(needed)), self._hardware), None)
        asked = tuple(self._context.requirements(target).on(PYTHON))  # Another's wheel may do.
        return misfit and MachineMisfit(release, self._hardware, misfit, python, causes=asked)


class PythonCandidates(StackCandidates):
    """The stacks of a request with no framework: one for each Python that the channels have."""

    def releases(self, near: Version | None = None) -> list[Version]:
        return [NO_RELEASE]

    def pythons(self, release: Version) -> list[Version] | Conflict:
        target = Target(self._context.platforms[0], ANY_PYTHON)
        found = {
            Version(minor_of(v)) for v in self._context.sources.channels.versions(target, PYTHON)
        }
        return sorted(filter(is_supported_python, found), reverse=True) or [ANY_PYTHON]

    def stack(self, platform: Platform, release: Version, python: Version) -> Stack | Conflict:
        return Stack(self._context.target(platform, python), None)


def candidates_for(context: Context) -> StackCandidates:
    return StackCandidates(context) if context.frameworks else PythonCandidates(context)
