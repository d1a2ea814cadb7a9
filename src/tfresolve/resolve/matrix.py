"""Each TensorFlow series against Python, CUDA, cuDNN and driver, as far as a request allows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.version import Version

from tfresolve.knowledge import drivers, stacks
from tfresolve.model.request import Request
from tfresolve.model.target import PLATFORMS, Platform
from tfresolve.model.versions import minor_of
from tfresolve.resolve import hardware
from tfresolve.resolve.needs import Obstacle
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.stacks import Stacks
from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class Row:
    platform: str
    tensorflow: str
    """The series' newest release that fits."""
    pythons: tuple[str, ...]
    cuda: str | None = None
    cudnn: str | None = None
    driver: str | None = None
    compute_capability: str | None = None


def matrix(request: Request, sources: Sources) -> Iterator[Row]:
    """Newest first, one platform after the other."""
    for name in request.platforms:
        choices = Stacks(Scope(replace(request, platforms=(name,)), sources))
        listed = set()
        for release in sorted(choices.releases(), reverse=True):
            if minor_of(release) in listed:
                continue
            if pythons := _pythons(choices, PLATFORMS[name], release):
                listed.add(minor_of(release))
                row = Row(name, str(release), pythons)
                yield row if request.gpu is False else _with_cuda(row, release)


def _pythons(choices: Stacks, platform: Platform, release: Version) -> tuple[str, ...]:
    fitting = []
    with suppress(Obstacle):
        for python in reversed(choices.pythons(release)):
            with suppress(Obstacle):
                fitting.append(choices.stack(platform, release, python).target.python_minor)
    return tuple(fitting)


def _with_cuda(row: Row, release: Version) -> Row:
    build = stacks.series_of(release).cuda_build(row.platform, release)
    if not build or not stacks.is_known(release):
        return row
    return replace(
        row,
        cuda=build.cuda,
        cudnn=build.cudnn,
        driver=drivers.toolkit(build.cuda).driver(PLATFORMS[row.platform]),
        compute_capability=str(hardware.least_capability(build, build.cuda, build.cudnn)),
    )
