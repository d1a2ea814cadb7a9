"""Choose the CUDA build of a release that fits the request and the machine."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.builds import CudaBuild, Loads
from tfresolve.knowledge.frameworks import Framework
from tfresolve.knowledge.hardware import CudaChoices, Misfit
from tfresolve.model.target import Platform, Target
from tfresolve.model.versions import overlap
from tfresolve.resolve import conflicts
from tfresolve.resolve.conflicts import Conflict, MachineMisfit
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import CUDA, CUDNN, Dependency, range_of
from tfresolve.resolve.solution import GpuBuild


def cuda_builds(framework: Framework, platform: Platform, release: Version) -> list[CudaBuild]:
    builds = framework.cuda_builds(platform.name, release)
    if framework.knows(release):
        return builds
    # An unknown release says in its own metadata which CUDA it wants.
    return [
        b._replace(loads=Loads(SpecifierSet(f">={b.cuda}"), SpecifierSet(f">={b.cudnn}")))
        for b in builds
    ]


def first_fitting(
    builds: Sequence[CudaBuild], release: Version, target: Target, context: Context
) -> GpuBuild | Conflict:
    """Return the first build that can run as asked, or else what stands in its way."""
    results = [_fitted(build, release, target, context) for build in builds]
    fitting = (result for result in results if isinstance(result, GpuBuild))
    # A build that loads the CUDA asked for, and fails on the machine, says more.
    return next(fitting, min(results, key=lambda r: isinstance(r, conflicts.UnloadableCuda)))


def _fitted(
    build: CudaBuild, release: Version, target: Target, context: Context
) -> GpuBuild | Conflict:
    requirements, machine = context.requirements(target), context.request.hardware
    choices = _choices(build, release, requirements.on(CUDA), requirements.on(CUDNN))
    if isinstance(choices, Conflict):
        return choices
    if machine.compute_capability and build.is_too_old_for(machine.compute_capability):
        return conflicts.NoKernels(release, machine, build.capabilities[-1])
    left = hardware.narrow(choices, build, machine, target.platform)
    if isinstance(left, Misfit):
        return MachineMisfit(release, machine, left)
    return GpuBuild(build, left)


def _choices(
    build: CudaBuild, release: Version, on_cuda: list[Dependency], on_cudnn: list[Dependency]
) -> CudaChoices | Conflict:
    loadable = hardware.loadable_toolkits(build) or [hardware.toolkit(build.cuda)]
    wanted = [limit.specifier for limit in on_cuda]
    toolkits = hardware.loadable_toolkits(build, *wanted) if wanted else loadable
    if not toolkits:
        return conflicts.UnloadableCuda(release, "CUDA", build.loads.cuda, causes=tuple(on_cuda))
    cudnn = build.loads.cudnn & range_of(on_cudnn)
    if not overlap(cudnn):
        return conflicts.UnloadableCuda(release, "cuDNN", build.loads.cudnn, causes=tuple(on_cudnn))
    return CudaChoices(toolkits, cudnn)
