"""List each series of the framework with its Pythons, CUDA, cuDNN and driver."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.request import Request
from tfresolve.model.target import PLATFORMS, Platform
from tfresolve.model.versions import minor_of
from tfresolve.resolve.conflicts import Conflict
from tfresolve.resolve.context import Context
from tfresolve.resolve.solution import Stack
from tfresolve.resolve.stack.candidates import StackCandidates
from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class Row:
    platform: str
    release: str
    """The series' newest release that fits."""
    pythons: tuple[str, ...]
    cuda: str | None = None
    cudnn: str | None = None
    driver: str | None = None
    compute_capability: str | None = None


def matrix(request: Request, sources: Sources) -> Iterator[Row]:
    """Yield the series that a request allows, newest first, one platform after the other."""
    for name in request.platforms:
        context = Context.start(replace(request, platforms=(name,)), sources)
        candidates, listed = StackCandidates(context), set()
        for release in sorted(candidates.releases(), reverse=True):
            if minor_of(release) in listed:
                continue
            if pythons := _pythons(candidates, PLATFORMS[name], release):
                listed.add(minor_of(release))
                row = Row(name, str(release), pythons)
                yield row if request.gpu is False else _with_cuda(row, context.framework, release)


def pythons_by_release(request: Request, sources: Sources) -> dict[Version, list[Version]]:
    """Return each release that fits on all of a request's platforms, with the Pythons it has."""
    candidates = StackCandidates(Context.start(request, sources))
    found = {}
    for release in candidates.releases():
        first, *others = (_pythons(candidates, PLATFORMS[p], release) for p in request.platforms)
        if shared := set(first).intersection(*others):
            found[release] = sorted(map(Version, shared))
    return found


def _pythons(candidates: StackCandidates, platform: Platform, release: Version) -> tuple[str, ...]:
    pythons = candidates.pythons(release)
    oldest_first = [] if isinstance(pythons, Conflict) else reversed(pythons)
    stacks = (candidates.stack(platform, release, python) for python in oldest_first)
    return tuple(stack.target.python_minor for stack in stacks if isinstance(stack, Stack))


def _with_cuda(row: Row, framework: Framework, release: Version) -> Row:
    build = framework.cuda_build(row.platform, release)
    if not build or not framework.knows(release):
        return row
    needs = hardware.cuda_needs(build, build.cuda, build.cudnn, PLATFORMS[row.platform])
    row = replace(row, cuda=build.cuda, cudnn=build.cudnn)
    return replace(row, driver=needs.driver, compute_capability=needs.compute_capability)
