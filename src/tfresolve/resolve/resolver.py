"""The way in: a request and its sources give locks that have passed the audit."""

from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.errors import Error, InputError
from tfresolve.knowledge import stacks
from tfresolve.lock import audit
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec
from tfresolve.model.request import Change, Request
from tfresolve.resolve import adapt, advice
from tfresolve.resolve.assemble import assemble
from tfresolve.resolve.kept import NOTHING_KEPT, Kept
from tfresolve.resolve.needs import CondaObstacle, Obstacle
from tfresolve.resolve.relax import relax
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.search import Found, Search
from tfresolve.resolve.wishes import sample_targets
from tfresolve.sources.gateway import Sources


def resolve(request: Request, sources: Sources, kept: Kept = NOTHING_KEPT) -> list[Lock]:
    """One lock for each platform. They share one TensorFlow and one Python."""
    _read_ahead(request, sources)
    _check_upload_times(request, sources)
    adapted = adapt.to_channels(adapt.with_direct_sources(request, sources, kept), sources)
    scope, found = _search(Scope(adapted, sources, kept))
    locks = [kept.reconciled(assemble(scope, found, solved)) for solved in found.platforms]
    for lock in locks:
        if faults := audit.faults(lock):
            raise Error(
                f"the solution for {lock.platform} failed its audit, so nothing was written",
                details=faults,
                hint="this is tfresolve's fault; report it, and pin those packages meanwhile",
            )
    return locks


def _search(scope: Scope) -> tuple[Scope, Found]:
    """The request as it stands, and then with each concession that it allows."""
    request = scope.request
    try:
        return scope, Search(scope).run()
    except Obstacle as error:
        obstacle = error
    if isinstance(obstacle, CondaObstacle) and (moved := adapt.to_pypi(request)) != request:
        return _search(scope.asking(moved))
    if inferred := [spec for spec in request.pip if spec.inferred]:
        change = Change("not followed, since it contradicts the request", inferred[0].origin)
        written = tuple(spec for spec in request.pip if not spec.inferred)
        explicit = scope.asking(replace(request, pip=written, changes=(*request.changes, change)))
        with suppress(Obstacle):
            return explicit, Search(explicit).run()
    try:
        # A loosened CUDA pin must not take the GPU with it.
        fixed = scope.asking(replace(request, gpu=scope.gpu))
        if request.relax or _has_condas_tensorflow(request):
            return relax(fixed, obstacle)
    except Obstacle as error:
        obstacle = error if request.relax else obstacle
    raise advice.refusal(obstacle, scope)


def _has_condas_tensorflow(request: Request) -> bool:
    """In an export, the pins around it are those of conda's own build, not of the wheel."""
    parsed = (matchspec.parse(spec.text) for spec in request.conda if spec.origin)
    return any(spec.build and spec.name in stacks.names().conda for spec in parsed)


def _read_ahead(request: Request, sources: Sources) -> None:
    for target in {target.platform: target for target in sample_targets(request)}.values():
        sources.ahead(sources.channels.versions, target, "python")
    requirements = (Requirement(spec.text) for spec in request.pip)
    named = {canonicalize_name(r.name) for r in requirements if not r.url}
    for name in (stacks.names().default, *sorted(named - {*stacks.names().all, "python"})):
        sources.ahead(sources.index.project, name)


def _check_upload_times(request: Request, sources: Sources) -> None:
    if not request.as_of:
        return
    releases = sources.index.project(stacks.names().default).releases
    if releases and not any(file.uploaded for files in releases.values() for file in files):
        raise InputError(
            f"{sources.index.address()} gives no upload times, which --as-of needs",
            hint="lock once against PyPI itself; the lock then installs from any mirror",
        )
