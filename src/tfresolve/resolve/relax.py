"""Loosening the fewest pins with which a request solves.

Each failure names pins that can't all hold. The next try loosens a smallest set that has one pin
from every such group so far.
"""

from collections.abc import Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.knowledge import stacks, suppliers
from tfresolve.model import matchspec
from tfresolve.model.request import Change, Request, Spec
from tfresolve.model.versions import ANY
from tfresolve.resolve.adapt import as_pip_spec
from tfresolve.resolve.needs import Obstacle
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.search import Found, Search

MOST_TRIES = 60
EXACT_UP_TO = 10
"""Groups with a choice of pins; beyond this many, the pick is greedy."""


def relax(scope: Scope, obstacle: Obstacle) -> tuple[Scope, Found]:
    """Raises the obstacle that no loosening gets past. Unasked, it moves only a file's pins."""
    request = scope.request
    groups: list[list[Spec]] = []
    for _ in range(MOST_TRIES):
        group = [pin for pin in pins_in(obstacle, request) if request.relax or pin.origin]
        if not group:
            break
        groups.append(group)
        chosen = _hitting_set(groups)
        looser = _loosened(request, chosen)
        try:
            found = Search(scope.asking(looser)).run()
        except Obstacle as error:
            obstacle = error
            continue
        changes = (
            Change("loosened, since not all pins can hold", _told(pin, request, found))
            for pin in chosen
        )
        return scope.asking(replace(looser, changes=(*looser.changes, *changes))), found
    raise obstacle


def pins_in(obstacle: Obstacle, request: Request) -> list[Spec]:
    """Those of its specs that limit a version and aren't TensorFlow's; Python's come last."""
    written = (*request.pip, *request.conda, *request.constraints)
    described = [
        (k, *_parts(k, request)) for k in obstacle.knobs if isinstance(k, Spec) and k in written
    ]
    pins = [
        (name == "python", spec)
        for spec, name, limits in described
        if limits and name not in (*stacks.names().all, *stacks.names().conda)
    ]
    return [spec for _, spec in sorted(pins, key=lambda pin: pin[0])]


def _parts(spec: Spec, request: Request) -> tuple[str, SpecifierSet]:
    if spec in request.conda:
        parsed = matchspec.parse(spec.text)
        return parsed.name, parsed.specifier or ANY
    requirement = Requirement(spec.text)
    return canonicalize_name(requirement.name), requirement.specifier


def _hitting_set(groups: Sequence[Sequence[Spec]]) -> list[Spec]:
    if not groups:
        return []
    smallest = min(groups, key=len)
    options = sorted(smallest, key=lambda pin: -sum(pin in group for group in groups))
    exact = len(groups) <= EXACT_UP_TO
    return min(
        (
            [pin, *_hitting_set([group for group in groups if pin not in group])]
            for pin in (options[:3] if exact else options[:1])
        ),
        key=len,
    )


def _loosened(request: Request, chosen: Sequence[Spec]) -> Request:
    def bare(spec: Spec) -> Spec:
        requirement = Requirement(spec.text)
        near = next((clause.version.removesuffix(".*") for clause in requirement.specifier), "")
        requirement.specifier = ANY
        return replace(spec, text=str(requirement), near=near)

    # Only pip's side can stay near a version, so a conda pin goes there if it can.
    moved = {spec: as_pip_spec(spec) for spec in request.conda if spec in chosen}
    conda = [
        replace(spec, text=matchspec.parse(spec.text).name) if spec in moved else spec
        for spec in request.conda
        if not moved.get(spec)
        and not (spec in moved and suppliers.is_conda_cuda(matchspec.parse(spec.text).name))
    ]
    return replace(
        request,
        pip=(
            *(bare(s) if s in chosen else s for s in request.pip),
            *map(bare, filter(None, moved.values())),
        ),
        conda=tuple(conda),
        constraints=tuple(bare(s) if s in chosen else s for s in request.constraints),
    )


def _told(pin: Spec, request: Request, found: Found) -> str:
    name = _parts(pin, request)[0]
    if pin in request.conda and (moved := as_pip_spec(pin)):
        name = canonicalize_name(Requirement(moved.text).name)
    version = found.platforms[0].solution.versions.get(name)
    return f"{pin.text}{f' ({pin.origin})' if pin.origin else ''} to {version or 'any version'}"
