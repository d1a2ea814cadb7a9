"""The way in: a request and its sources give locks that have passed the audit."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.errors import Error, InputError
from tfresolve.knowledge import stacks
from tfresolve.lock import audit
from tfresolve.lock.model import Lock
from tfresolve.request import Request
from tfresolve.resolve import advice
from tfresolve.resolve.assemble import assemble
from tfresolve.resolve.needs import Obstacle
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.search import Search
from tfresolve.sources.session import Sources


def resolve(request: Request, sources: Sources) -> list[Lock]:
    """One lock for each platform. They share one TensorFlow and one Python."""
    scope = Scope(request, sources)
    _read_ahead(scope)
    _check_upload_times(scope)
    try:
        found = Search(scope).run()
        locks = [assemble(scope, found, stack, solution) for stack, solution in found.solutions]
    except Obstacle as obstacle:
        raise advice.refusal(obstacle, scope) from None
    for lock in locks:
        if faults := audit.faults(lock):
            raise Error(
                f"the solution for {lock.platform} failed its audit, so nothing was written",
                details=faults,
                hint="this is tfresolve's fault; report it, and pin those packages meanwhile",
            )
    return locks


def _read_ahead(scope: Scope) -> None:
    sources = scope.sources
    for platform in scope.platforms:
        target = next(t for t in scope.sample_targets() if t.platform == platform)
        sources.ahead(sources.channels.versions, target, "python")
    named = {canonicalize_name(Requirement(spec.text).name) for spec in scope.request.pip}
    for name in (stacks.names().default, *sorted(named.difference(stacks.names().all))):
        sources.ahead(sources.index.project, name)


def _check_upload_times(scope: Scope) -> None:
    if not scope.request.as_of:
        return
    releases = scope.sources.index.project(stacks.names().default).releases
    if releases and not any(file.uploaded for files in releases.values() for file in files):
        raise InputError(
            f"{scope.sources.index.address()} gives no upload times, which --as-of needs",
            hint="lock once against PyPI itself; the lock then installs from any mirror",
        )
