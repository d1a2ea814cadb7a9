"""Find the releases of the further frameworks that can share a GPU with the leading one."""

from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.builds import CudaBuild
from tfresolve.knowledge.frameworks import Framework
from tfresolve.knowledge.hardware import CudaChoices
from tfresolve.model.target import Target
from tfresolve.model.versions import overlap
from tfresolve.resolve.conflicts import Conflict, NoGpuBuild, NoRelease, NoSharedCuda, Sharer
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import Dependency, Role, range_of
from tfresolve.resolve.solution import ChannelBuild, GpuBuild, Stack, UsableReleases
from tfresolve.resolve.stack import channel
from tfresolve.resolve.stack.builds import cuda_builds, first_fitting


def with_others(stack: Stack, context: Context) -> Stack | Conflict:
    """Add to a stack the releases of each further framework that go with it."""
    platform = stack.target.platform
    for framework in context.frameworks[1:]:
        if framework in context.from_channel and channel.serves(context, framework, platform):
            build = _for_the_cpu(framework, stack.target, context)
            if isinstance(build, Conflict):
                return build
            stack = replace(stack, from_channel=(*stack.from_channel, build))
    others = [
        framework
        for framework in context.frameworks[1:]
        if context.gpu and not framework.facts_for(platform.name).has_gpu_without_cuda
        if not stack.channel_of(framework)
    ]
    if not others:
        return stack
    results = [_beside(first, stack, others, context) for first in _firsts(stack, others, context)]
    return next((result for result in results if isinstance(result, Stack)), results[0])


def _for_the_cpu(framework: Framework, target: Target, context: Context) -> ChannelBuild | Conflict:
    """Return the channel's newest build in the range that the context leaves."""
    ranges = [context.from_channel[framework], range_of(_limits(framework, target, context))]
    releases = context.finder(target).matching(framework.name, ranges)
    results = [channel.build_of(context, framework, target, release, None) for release in releases]
    builds = (result for result in results if isinstance(result, ChannelBuild))
    return next(builds, results[0] if results else NoRelease(framework.name))


def _limits(framework: Framework, target: Target, context: Context) -> list[Dependency]:
    asked = context.requirements(target)
    return asked.on(framework.name) or asked.on_package(framework.name)


def _firsts(stack: Stack, others: list[Framework], context: Context) -> list[Sharer | None]:
    """Return each build that could decide the CUDA of the rest, best first."""
    leading, target = context.framework, stack.target
    if stack.gpu:
        return [Sharer(leading, stack.release, stack.gpu.build)]
    if own := not stack.channel_of(leading) and _with_own_cuda(leading, target, stack.release):
        return [Sharer(leading, stack.release, own[0])]
    usable = _usable(others[0], None, target, context) if others[1:] else None
    if not isinstance(usable, UsableReleases):
        return [None]
    return [Sharer(others[0], release, gpu.build) for release, gpu in usable.builds.items()]


def _beside(
    first: Sharer | None, stack: Stack, others: list[Framework], context: Context
) -> Stack | Conflict:
    for framework in others:
        usable = _usable(framework, first, stack.target, context)
        if isinstance(usable, UsableReleases):
            stack = replace(stack, others=(*stack.others, usable))
            if usable.from_channel:
                stack = replace(stack, from_channel=(*stack.from_channel, usable.from_channel))
            is_old = usable.has_supply("static") or usable.from_channel
            if is_old and isinstance(usable.against_newer, NoSharedCuda):
                soft = replace(usable.against_newer, has_fallback=True)
                stack = replace(stack, soft_conflict=soft)
        elif usable and context.uses_gpu(framework):
            return usable
    return stack


def _usable(
    framework: Framework, first: Sharer | None, target: Target, context: Context
) -> UsableReleases | Conflict | None:
    """Return None if the request allows no release at all, which pip's solve will explain."""
    limits = _limits(framework, target, context)
    releases = context.finder(target).matching(framework.name, [range_of(limits)])
    results = {r: _build_of(framework, r, first, target, context) for r in releases}
    against = {
        release: replace(result, framework=framework, causes=(*limits, *result.causes))
        for release, result in results.items()
        if isinstance(result, Conflict)
    }
    builds = {r: result for r, result in results.items() if isinstance(result, GpuBuild)}
    # A release with CUDA linked into it is years older, so it serves only if no other does.
    builds = {r: gpu for r, gpu in builds.items() if gpu.build.supply != "static"} or builds
    from_channel = None
    if not builds and first and (found := _in_channel(framework, releases, first, target, context)):
        from_channel, gpu = found
        builds = {from_channel.release: gpu}
    if not builds:
        return min(against.values(), key=lambda c: not isinstance(c, NoSharedCuda), default=None)
    newer = [release for release in against if release > max(builds)]
    limit = Dependency(framework.name, _only(list(builds), releases), origin=Role.GPU)
    against_newer = against[min(newer)] if newer else None
    return UsableReleases(framework, builds, limit, against_newer, from_channel)


def _in_channel(
    framework: Framework, releases: list[Version], first: Sharer, target: Target, context: Context
) -> tuple[ChannelBuild, GpuBuild] | None:
    """Return the channel's best build that can load the CUDA of `first`, which conda supplies."""
    if first.build.supply != "any" or not channel.serves(context, framework, target.platform):
        return None
    for release in releases if context.uses_gpu(framework) else ():
        gpu = channel.offers(context, framework, target, release).get(target.python)
        if gpu and all(map(overlap, gpu.build.loads, first.build.loads)):
            build = channel.build_of(context, framework, target, release, gpu)
            if isinstance(build, ChannelBuild):
                return build, gpu
    return None


def _build_of(
    framework: Framework, release: Version, first: Sharer | None, target: Target, context: Context
) -> GpuBuild | Conflict:
    on_gpu = context.uses_gpu(framework)
    # Off the GPU, a release matters only for the NVIDIA wheels that it brings all the same.
    builds = (
        cuda_builds(framework, target.platform, release)
        if on_gpu
        else _with_own_cuda(framework, target, release)
    )
    if not builds:
        return NoGpuBuild(release, target.platform.name)
    sharing = [build for build in builds if not first or build.can_share_with(first.build)]
    if first and not sharing:
        return NoSharedCuda(first, Sharer(framework, release, builds[0]))
    if on_gpu:
        return first_fitting(sharing, release, target, context)
    build = sharing[0]
    return GpuBuild(build, CudaChoices([hardware.toolkit(build.cuda)], build.loads.cudnn))


def _with_own_cuda(framework: Framework, target: Target, release: Version) -> list[CudaBuild]:
    builds = cuda_builds(framework, target.platform, release)
    return [build for build in builds if build.supply == "own"]


def _only(chosen: list[Version], releases: list[Version]) -> SpecifierSet:
    """Return the shortest range that has, of all `releases`, only the chosen ones."""
    oldest, newest = min(chosen), max(chosen)
    clauses = [f"!={r}" for r in releases if oldest < r < newest and r not in chosen]
    if oldest > min(releases):
        clauses.append(f">={oldest.public}")
    if newest < max(releases):
        clauses.append(f"<={newest.public}")
    return SpecifierSet(",".join(clauses))
