"""Find a framework's build on its conda channel, for where the wheels won't do."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import names
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.target import Platform, Target
from tfresolve.model.versions import is_exact, version_of
from tfresolve.resolve.conflicts import Conflict, NoChannelBuild, RejectedWheel, Rejection
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import CondaDependency, Dependency, Option, Role, range_of
from tfresolve.resolve.requirements import sample_targets
from tfresolve.resolve.solution import ChannelBuild, GpuBuild
from tfresolve.resolve.stack.builds import first_fitting

_PYTHON_IN_BUILD = re.compile(r"py(\d)(\d+)")


def serves(context: Context, framework: Framework, platform: Platform) -> bool:
    """Whether the channel may supply a framework. Any source that the request names comes first."""
    request, channel = context.request, framework.channel
    if not channel or channel.name not in request.channels:
        return False
    finder = context.finder(next(t for t in sample_targets(request) if t.platform == platform))
    name = framework.compiled_distribution
    project = finder.project(name)
    is_named = finder.rules.index_of(name) or project.index or project.url
    return platform.name in channel.platforms and not is_named


def offers(
    context: Context, framework: Framework, target: Target, release: Version
) -> dict[Version, GpuBuild | None]:
    """Return each Python for which a release has a build that the target's machine can use."""
    name = framework.compiled_distribution
    found: dict[Version, GpuBuild | None] = {}
    for gpu in _devices(context, framework, target, release):
        for _, python in _builds(context, framework, target.platform, release, name, gpu):
            found.setdefault(python, gpu)
    return found


def build_of(
    context: Context, framework: Framework, target: Target, release: Version, gpu: GpuBuild | None
) -> ChannelBuild | Conflict:
    """Return what to ask of conda for a release, and for the companions that the request names."""
    assert framework.channel
    asked, finder = context.requirements(target), context.finder(target)
    limits = (*asked.on(framework.name), *(d for d in asked.pip if d.name == framework.name))
    files = finder.project(framework.name).releases.get(release, [])
    is_late = files and all(finder.is_too_new(framework.name, file) for file in files)
    if is_late and not is_exact(range_of(limits)):
        return RejectedWheel(
            release, Rejection("too-new", target, finder.as_of), option=Option.AS_OF
        )
    variant, specs = framework.channel.variant(gpu and gpu.build), {}
    for name in dict.fromkeys([framework.compiled_distribution, *framework.companions]):
        builds = _builds(context, framework, target.platform, release, name, gpu)
        fitting = {version for version, python in builds if python == target.python}
        versions = sorted(range_of(asked.on_package(name)).filter(fitting, prereleases=True))
        if versions:
            text = f"{_qualified(framework, name)} {'|'.join(f'=={v}' for v in versions)} {variant}"
            written = f"{framework.channel.name}'s {name} {versions[-1]}"
            specs[name] = CondaDependency(
                text, Dependency(name, origin=Role.STACK, written=written)
            )
    for name in framework.channel.extensions:
        specs[name] = CondaDependency(_qualified(framework, name))
    companions = [d.name for d in asked.pip if d.name in framework.companions]
    needed = (framework.compiled_distribution, *companions)
    for name in needed:
        if name not in specs:
            causes = tuple(asked.on_package(name))
            return NoChannelBuild(name, release, target, framework=framework, causes=causes)
    return ChannelBuild(framework, release, tuple(specs[name] for name in needed), specs)


def _devices(
    context: Context, framework: Framework, target: Target, release: Version
) -> Iterator[GpuBuild | None]:
    """Yield the channel's CUDA builds that fit, best first; or None for the CPU's."""
    assert framework.channel
    if not context.uses_gpu(framework):
        yield None
    elif context.request.cuda_from in ("auto", "conda"):
        for build in framework.channel.cuda_builds(target.platform.name, release):
            if isinstance(gpu := first_fitting([build], release, target, context), GpuBuild):
                yield gpu


def _builds(
    context: Context,
    framework: Framework,
    platform: Platform,
    release: Version,
    name: str,
    gpu: GpuBuild | None,
) -> Iterator[tuple[Version, Version]]:
    """Yield the version and Python of each build of a package that goes with a release."""
    assert framework.channel
    variant = framework.channel.variant(gpu and gpu.build)
    companion = framework.companions.get(name)
    paired = companion.paired_with(release) if companion else SpecifierSet(f"=={release}")
    if paired is None:
        return
    for text, build in context.conda.builds((platform, _qualified(framework, name))):
        python = _PYTHON_IN_BUILD.search(build)
        if python and fnmatchcase(build, variant) and (v := version_of(text)) and v in paired:
            yield v, Version(f"{python[1]}.{python[2]}")


def _qualified(framework: Framework, name: str) -> str:
    """Name the channel too, since another channel's companions are built for its own framework."""
    assert framework.channel
    return f"{framework.channel.name}::{names.conda_names(name)[0]}"
