"""The concessions that a request allows when it doesn't solve as it stands, in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tfresolve.knowledge import suppliers
from tfresolve.model.request import Change
from tfresolve.model.specs import CondaSpec, PipSpec, Strength
from tfresolve.resolve.adapt import as_pip_spec
from tfresolve.resolve.conflicts import CondaConflict
from tfresolve.resolve.dependencies import PYTHON, Option
from tfresolve.resolve.search import search
from tfresolve.resolve.solution import Choice, Failure

MOST_TRIES = 60
EXACT_UP_TO = 10
"""With more groups than this, the set of pins is chosen greedily."""

_NO_BUILDS = "taken from PyPI, since the channels have no builds of them that go together"
_AS_A_WHOLE = "taken from PyPI, along with the conda lines that don't solve"

_Pin = PipSpec | CondaSpec


def _take_conda_lines_from_pypi(failure: Failure) -> Choice | Failure:
    """Move all that PyPI can serve, since conda would bring a moved package back for the others."""
    request, conflict = failure.context.request, failure.conflict
    from_files = (spec for spec in request.conda if spec.strength is Strength.ADAPTABLE)
    moved = {spec: for_pip for spec in from_files if (for_pip := as_pip_spec(spec))}
    if not (moved and isinstance(conflict, CondaConflict)):
        return failure
    at_fault = [spec for spec in moved if spec in conflict.request_parts]
    changes = (Change(_NO_BUILDS if spec in at_fault else _AS_A_WHOLE, spec.name) for spec in moved)
    result = search(failure.context.with_request(request.replacing(moved).with_changes(*changes)))
    # If the fault lies elsewhere, these lines may stay once that is mended.
    instead = None if at_fault or isinstance(result, Choice) else _loosen_pins(failure)
    return instead if isinstance(instead, Choice) else result


def _drop_inferred_specs(failure: Failure) -> Choice | Failure:
    request = failure.context.request
    inferred = [spec for spec in request.pip if spec.strength is Strength.INFERRED]
    if not inferred:
        return failure
    change = Change("not followed, since it contradicts the request", inferred[0].origin)
    written = request.replacing(dict.fromkeys(inferred))
    result = search(failure.context.with_request(written.with_changes(change)))
    return result if isinstance(result, Choice) else failure


def _loosen_pins(failure: Failure) -> Choice | Failure:
    """Relax if asked to, or for an export whose pins go with conda's build and not the wheel."""
    request, framework = failure.context.request, failure.context.framework
    if request.relax:
        return relax(failure)
    exported = (spec for spec in request.conda if spec.strength is Strength.ADAPTABLE)
    if any(spec.match.build and spec.name in framework.conda_names for spec in exported):
        result = relax(failure)
        return result if isinstance(result, Choice) else failure
    return failure


def relax(failure: Failure) -> Choice | Failure:
    """Loosen the fewest pins with which a request solves. Without `--relax`, only those from files.

    Each failure names pins that can't all hold. The next try loosens a smallest set that has one
    pin from every such group so far.
    """
    context = failure.context
    # A loosened CUDA pin must not take the GPU with it.
    request = replace(context.request, gpu=context.gpu)
    groups: list[list[_Pin]] = []
    for _ in range(MOST_TRIES):
        pins = pins_in(failure)
        group = [pin for pin in pins if request.relax or pin.strength is not Strength.REQUIRED]
        if not group:
            break
        groups.append(group)
        chosen = _hitting_set(groups)
        result = search(context.with_request(request.replacing({p: _loosened(p) for p in chosen})))
        if isinstance(result, Choice):
            looser = result.context.request.with_changes(*(_change(pin, result) for pin in chosen))
            return replace(result, context=context.with_request(looser))
        failure = replace(result, context=context)
    return failure


def pins_in(failure: Failure) -> list[_Pin]:
    """Return the specs in a conflict that limit a version, Python's last, but not the leader's."""
    request, framework = failure.context.request, failure.context.framework
    written = (*request.pip, *request.conda, *request.constraints)
    specs = (part for part in failure.request_parts if not isinstance(part, Option))
    pins = [s for s in specs if s in written and s.specifier and not framework.goes_by(s.name)]
    return sorted(pins, key=lambda pin: pin.name == PYTHON)


def _hitting_set(groups: Sequence[Sequence[_Pin]]) -> list[_Pin]:
    if not groups:
        return []
    smallest = min(groups, key=len)
    options = sorted(smallest, key=lambda pin: -sum(pin in group for group in groups))
    return min(
        (
            [pin, *_hitting_set([group for group in groups if pin not in group])]
            for pin in options[: 3 if len(groups) <= EXACT_UP_TO else 1]
        ),
        key=len,
    )


def _loosened(pin: _Pin) -> _Pin | None:
    # Only pip's side can stay near a version, so a conda pin goes there if it can.
    if spec := pin if isinstance(pin, PipSpec) else as_pip_spec(pin):
        near = next((clause.version.removesuffix(".*") for clause in spec.specifier), "")
        return replace(spec.unpinned(), near=near)
    return None if suppliers.is_conda_cuda(pin.name) else pin.unpinned()


def _change(pin: _Pin, choice: Choice) -> Change:
    name = ((isinstance(pin, CondaSpec) and as_pip_spec(pin)) or pin).name
    version = choice.solutions[0].versions.get(name, "any version")
    what = f"{pin.with_origin(pin.text)} to {version}"
    return Change("loosened, since not all pins can hold", what)


FALLBACKS: list[Callable[[Failure], Choice | Failure]] = [
    _take_conda_lines_from_pypi,
    _drop_inferred_specs,
    _loosen_pins,
]
