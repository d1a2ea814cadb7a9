"""List the framework's releases and Pythons that fit the request and the machine."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.frameworks import CudaBuild, Loads
from tfresolve.knowledge.hardware import CudaChoices, Misfit
from tfresolve.model.machine import MachineNeeds
from tfresolve.model.target import Platform, Target, is_supported_python, system_version
from tfresolve.model.versions import is_exact, overlap, starting_with
from tfresolve.resolve import conflicts
from tfresolve.resolve.conflicts import Conflict, MachineMisfit, Rejection
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import CUDA, CUDNN, PYTHON, Option
from tfresolve.resolve.solution import Stack


class StackCandidates:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._framework = framework = context.framework
        self._index = context.sources.index
        self._hardware = context.request.hardware
        vendor = framework.vendor.distribution
        self._is_vendor = any(vendor in asked.names for asked in context.sample_requirements)

    def releases(self, near: Version | None = None) -> list[Version]:
        """Return the releases that the request allows: known series first, and newest first.

        With `near`, the series that are closest to it come first.
        """
        asked = [r.on(self._framework.name) for r in self._context.sample_requirements]
        allowed = [
            release
            for release in self._index.project(self._distribution()).releases
            if any(all(limit.allows(release) for limit in limits) for limits in asked)
        ]
        finals = [release for release in allowed if not release.is_prerelease]
        ordered = sorted(finals or allowed, key=lambda r: (self._framework.knows(r), r))[::-1]
        if near:
            series = sorted({release.release[:2] for release in (*ordered, near)})
            origin = series.index(near.release[:2])
            ordered.sort(key=lambda release: abs(series.index(release.release[:2]) - origin))
        return ordered

    def why_no_release(self) -> Conflict:
        name = self._distribution()
        if not self._index.project(name).releases:
            return conflicts.NoRelease(name, self._index.display_url())
        asked = self._context.sample_requirements[0].on(self._framework.name)
        return conflicts.NoRelease(name, causes=tuple(asked))

    def conflict_of_every_release(self) -> Conflict | None:
        """Return a limit that no release at all could meet, which the newest explains poorly."""
        builds = [build for series in self._framework.series.values() for build in series.gpu]
        asked = self._context.sample_requirements[0].on(CUDA)
        if not any(overlap(b.loads.cuda, *(limit.specifier for limit in asked)) for b in builds):
            return conflicts.NoReleaseLoadsCuda(causes=tuple(asked))
        releases = self._index.project(self._distribution()).releases
        first = min(file.uploaded[:10] for files in releases.values() for file in files)
        as_of = self._context.request.as_of
        is_early = as_of and as_of < first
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
        return overlap(starting_with(str(python)), *(limit.specifier for limit in asked))

    def stack(self, platform: Platform, release: Version, python: Version) -> Stack | Conflict:
        target = self._context.target(platform, python)
        build = self._build(platform, release)
        if isinstance(build, Conflict):
            return build
        choices = self._cuda_choices(build, release, target) if build else None
        if isinstance(choices, Conflict):
            return choices
        name, conflict = self._distribution(build), self._python_conflict(target, release)
        if conflict := conflict or self._glibc_conflict(target, release, name):
            return conflict
        asked = self._context.requirements(target).on(self._framework.name)
        pinned = any(is_exact(limit.specifier) for limit in asked)
        wheel = self._context.finder(target).pick(name, release, pinned)
        if isinstance(wheel, Rejection):
            option = Option.AS_OF if self._context.request.as_of else None
            return conflicts.RejectedWheel(release, wheel, option=option)
        return Stack(target, wheel, build, choices)

    def _distribution(self, build: CudaBuild | None = None) -> str:
        if self._is_vendor:
            return self._framework.vendor.distribution
        return build.distribution if build else self._framework.name

    def _build(self, platform: Platform, release: Version) -> CudaBuild | Conflict | None:
        framework = self._framework
        if self._is_vendor and platform.name == framework.vendor.platform:
            return framework.vendor
        if not self._context.gpu or framework.facts_for(platform.name).gpu_plugin:
            return None
        build = framework.cuda_build(platform.name, release)
        if build is None:
            return conflicts.NoGpuBuild(release, platform.name)
        if framework.knows(release):
            return build
        # An unknown release says in its own metadata which CUDA it wants.
        loads = Loads(SpecifierSet(f">={build.cuda}"), SpecifierSet(f">={build.cudnn}"))
        return build._replace(loads=loads)

    def _pythons_on(self, platform: Platform, release: Version) -> list[Version] | Conflict:
        build = self._build(platform, release)
        if isinstance(build, Conflict):
            return build
        name = self._distribution(build)
        files = self._index.project(name).releases.get(release, [])
        interpreters = {tag.interpreter for file in files for tag in file.tags}
        named = {Version(f"{i[2]}.{i[3:]}") for i in interpreters if i[3:].isdecimal()}
        pythons = [
            python
            for python in sorted(filter(is_supported_python, named))
            if any(Target(platform, python).rank(file.tags) is not None for file in files)
        ]
        return pythons or conflicts.NoPlatformWheel(name, release, platform.name)

    def _cuda_choices(
        self, build: CudaBuild, release: Version, target: Target
    ) -> CudaChoices | Conflict:
        requirements = self._context.requirements(target)
        on_cuda, on_cudnn = tuple(requirements.on(CUDA)), tuple(requirements.on(CUDNN))
        toolkits = hardware.loadable_toolkits(build, *(limit.specifier for limit in on_cuda))
        if not toolkits:
            return conflicts.UnloadableCuda(release, "CUDA", build.loads.cuda, causes=on_cuda)
        cudnn = build.loads.cudnn
        for limit in on_cudnn:
            cudnn &= limit.specifier
        if not overlap(cudnn):
            return conflicts.UnloadableCuda(release, "cuDNN", build.loads.cudnn, causes=on_cudnn)
        left = hardware.narrow(CudaChoices(toolkits, cudnn), build, self._hardware, target.platform)
        return MachineMisfit(release, self._hardware, left) if isinstance(left, Misfit) else left

    def _python_conflict(self, target: Target, release: Version) -> Conflict | None:
        available = self._pythons_on(target.platform, release)
        if isinstance(available, Conflict):
            return available
        requirements = self._context.requirements(target)
        asked = tuple(requirements.on(PYTHON))
        ranges = [limit.specifier for limit in asked]
        if not overlap(*ranges):
            return conflicts.ContradictoryPythons(causes=asked)
        is_wanted = overlap(starting_with(target.python_minor), *ranges)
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
        tags = [tag for file in self._index.project(name).releases[release] for tag in file.tags]
        fitting = [tag.platform for tag in tags if any_glibc.rank([tag]) is not None]
        tagged = min(filter(None, map(system_version, fitting)), default="")
        needed = self._framework.undeclared_glibc(target.platform.name, release, python) or tagged
        misfit = next(hardware.misfits(MachineNeeds(glibc=str(needed)), self._hardware), None)
        return MachineMisfit(release, self._hardware, misfit, python) if misfit else None
