"""Resolve a request into locks that have passed the audit."""

from dataclasses import replace

from tfresolve.errors import Error, InputError, NoSolution
from tfresolve.knowledge import compat_v1, frameworks
from tfresolve.knowledge.frameworks import Framework
from tfresolve.lock import audit
from tfresolve.lock.model import Lock
from tfresolve.lock.stand_in import standalone_keras, written_for
from tfresolve.model.request import Change, Request
from tfresolve.model.specs import PipSpec
from tfresolve.model.versions import overlap
from tfresolve.resolve import adapt
from tfresolve.resolve.assemble import assemble
from tfresolve.resolve.channel_builds import with_channel_builds, with_lost_parts
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import PYTHON
from tfresolve.resolve.fallbacks import FALLBACKS, pins_in
from tfresolve.resolve.own_index import contexts_to_try
from tfresolve.resolve.previous import PreviousLocks
from tfresolve.resolve.report.refusals import refusal
from tfresolve.resolve.requirements import frameworks_in, sample_targets
from tfresolve.resolve.search import search
from tfresolve.resolve.solution import Choice, Failure
from tfresolve.resolve.suggestions import suggest
from tfresolve.sources.gateway import Sources


def resolve(request: Request, sources: Sources, previous: PreviousLocks) -> list[Lock]:
    """Return one lock for each platform, or raise NoSolution with the nearest request that works.

    The locks share one release of the leading framework and one Python.
    """
    result = solve(request, sources, previous)
    if isinstance(result, Failure):
        raise refuse(result)
    return locks_of(result)


def solve(request: Request, sources: Sources, previous: PreviousLocks) -> Choice | Failure:
    """Search with each fallback in turn, for a caller that may change the request and try again."""
    _prefetch(request, sources)
    _check_upload_times(request, sources)
    request = adapt.fit_to_channels(adapt.pin_direct_urls(request, sources, previous), sources)
    context = Context.start(request, sources, previous)
    result = _search_with_fallbacks(context)
    if isinstance(result, Choice) and (with_keras := _with_keras_of_libraries(result)):
        context = Context.start(with_keras, sources, previous)
        result = _search_with_fallbacks(context)
    if isinstance(result, Choice) and (found := _unnamed_frameworks(result)):
        pins = (one.pip.get(framework.name) for one in result.solutions for framework in found)
        found_by = tuple(dependency for pin in pins if pin for dependency in pin.required_by)
        result = _search_with_fallbacks(replace(context, found=found, found_by=found_by))
    return with_channel_builds(result) if isinstance(result, Choice) else result


def _search_with_fallbacks(context: Context) -> Choice | Failure:
    failures = []
    for result in map(search, contexts_to_try(context)):
        if isinstance(result, Choice):
            return result
        failures.append(result)
    result = failures[0]
    for fallback in (with_lost_parts, *FALLBACKS):
        result = result if isinstance(result, Choice) else fallback(result)
    return result


def _with_keras_of_libraries(choice: Choice) -> Request | None:
    """Return the request with standalone Keras, if a library for version 1 has brought Keras in."""
    request = choice.context.request
    if not request.compat_v1 or not written_for(request) or standalone_keras(request):
        return None
    keras, of_version_2 = compat_v1.keras(), choice.context.framework.packages
    pins = filter(None, (one.pip.get(keras.name) for one in choice.solutions))
    for needed in (dependency for pin in pins for dependency in pin.required_by):
        if needed.parent not in ("", *of_version_2) and overlap(needed.specifier, keras.releases):
            others = (spec for spec in request.pip if spec.name != keras.name)
            request = replace(request, pip=(*others, PipSpec(keras.name, inferred=True)))
            return request.with_changes(
                Change(f"added, since {needed.parent} needs it", keras.name)
            )
    return None


def _unnamed_frameworks(choice: Choice) -> tuple[Framework, ...]:
    """Return the frameworks that other packages have brought in. They too must fit the stack."""
    context = choice.context
    own = context.framework.distributions  # TensorFlow 2.12 needs jax, but never uses it.
    return tuple(
        framework
        for framework in frameworks.all_frameworks().values()
        if framework not in context.frameworks
        and any(
            pin.candidate.file and any(d.parent not in own for d in pin.required_by)
            for pin in filter(None, (one.pip.get(framework.name) for one in choice.solutions))
        )
    )


def locks_of(choice: Choice) -> list[Lock]:
    previous = choice.context.previous
    return [_audited(previous.reconcile(assemble(choice, one))) for one in choice.solutions]


def refuse(failure: Failure) -> NoSolution:
    """Return the error for a failure, with a hint that has been checked."""
    can_relax = not failure.context.request.relax and any(pins_in(failure))
    return refusal(failure, suggest(failure), can_relax)


def _audited(lock: Lock) -> Lock:
    if faults := audit.faults(lock):
        raise Error(
            f"the solution for {lock.platform} failed its audit, so nothing was written",
            details=faults,
            hint="this is tfresolve's fault; report it, and pin those packages meanwhile",
        )
    return lock


def prefetch_channels(request: Request, sources: Sources) -> None:
    """Start to read the channels' lists of packages, which every solve needs."""
    for target in {target.platform: target for target in sample_targets(request)}.values():
        sources.prefetch(sources.channels.versions, target, PYTHON)


def _prefetch(request: Request, sources: Sources) -> None:
    prefetch_channels(request, sources)
    wanted = [framework.name for framework in frameworks_in(request)[:1]]
    named = {spec.name for spec in request.pip if not spec.requirement.url}
    named -= {spec.name for spec in request.pip if spec.index}  # No other index may hear of those.
    for name in (*wanted, *sorted(named - {*frameworks.default().distributions, PYTHON})):
        sources.prefetch(sources.index.project, name)


def _check_upload_times(request: Request, sources: Sources) -> None:
    if not request.as_of:
        return
    leading = next((framework.name for framework in frameworks_in(request)), "pip")
    releases = sources.index.project(leading).releases
    if releases and not any(file.uploaded for files in releases.values() for file in files):
        raise InputError(
            f"{sources.index.display_url()} gives no upload times, which --as-of needs",
            hint="lock once against PyPI itself; the lock then installs from any mirror",
        )
