"""The nearest request that does solve, for the last line of a refusal."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.errors import Error, NoSolution
from tfresolve.knowledge import stacks, suppliers
from tfresolve.model import matchspec
from tfresolve.model.request import Request, Spec
from tfresolve.resolve.needs import Knob, Obstacle
from tfresolve.resolve.relax import pins_in
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.search import Found, Search

TRIES = 5

_GAVE_UP = "not every older release was tried; pinning the packages above narrows the search"


def refusal(obstacle: Obstacle, scope: Scope) -> NoSolution:
    can_relax = not scope.request.relax and pins_in(obstacle, scope.request)
    relax = "let --relax loosen the fewest pins" if can_relax else ""
    lacks = re.search("no release|no such release|no package called", str(obstacle))
    if lacks and scope.sources.index.is_mirror:
        obstacle.details += (f"{scope.sources.index.address()} is a mirror, and may lag behind",)
    hints = [hint for hint in (_checked_change(obstacle, scope), obstacle.hint, relax) if hint]
    return NoSolution(
        obstacle.message,
        details=[*obstacle.details, *([] if obstacle.proven else [_GAVE_UP])],
        hint="; or ".join(hints) or "loosen or remove one of the requirements above",
    )


def _checked_change(obstacle: Obstacle, scope: Scope) -> str:
    request = replace(scope.request, gpu=scope.gpu)
    for knobs, drop in list(_changes(obstacle.knobs, request))[:TRIES]:
        changed = request
        for knob in knobs:
            changed = _loosened(changed, knob, drop)
        near = next(filter(None, (_near_release(knob, request) for knob in knobs)), None)
        try:
            found = Search(scope.asking(changed), near, brief=True).run()
        except Error:
            continue
        changes = " and ".join(_described(knob, request, found, drop) for knob in knobs)
        return f"this solves {changes}"
    return ""


def _changes(knobs: Sequence[Knob], request: Request) -> Iterator[tuple[Sequence[Knob], bool]]:
    """Which knobs to loosen, and whether to drop them whole. TensorFlow's own moves last."""
    ordered = sorted(knobs, key=lambda knob: _name(knob, request) in stacks.names().all)
    limiting = [k for k in ordered if isinstance(k, str) or _name(k, request) != k.text.lower()]
    yield from (([knob], False) for knob in limiting[:3])
    if len(limiting) > 1:
        yield limiting, False
    for knob in ordered:
        if isinstance(knob, Spec) and _name(knob, request) not in stacks.names().all:
            yield [knob], True


def _loosened(request: Request, knob: Knob, drop: bool) -> Request:
    if isinstance(knob, str):
        return replace(request, **{knob: getattr(Request(()), knob)})
    bare = () if drop else (Spec(_name(knob, request), knob.origin),)
    changes: dict[str, Any] = {
        field: tuple(
            new for old in getattr(request, field) for new in (bare if old == knob else [old])
        )
        for field in ("pip", "conda", "constraints")
    }
    return replace(request, **changes)


def _described(knob: Knob, request: Request, found: Found, drop: bool) -> str:
    stack, solution = found.platforms[0].stack, found.platforms[0].solution
    if knob == "python":
        return f"with --python {stack.target.python_minor}"
    if knob in ("cuda", "cudnn") and stack.build:
        return f"with --{knob} {getattr(stack.build, str(knob))}"
    if isinstance(knob, str):
        return f"without --{'override' if knob == 'overrides' else knob.replace('_', '-')}"
    name = _name(knob, request)
    versions = solution.versions | dict.fromkeys(stacks.names().all, str(stack.release))
    if stack.build and suppliers.plays(name, "conda-toolkit"):
        versions.setdefault(name, stack.build.cuda)
    old = f'"{knob.text}"' + (f" ({knob.origin})" if knob.origin else "")
    if drop or name not in versions:
        return f"without {old}"
    operator = "=" if knob in request.conda else "=="
    return f'with "{name}{operator}{versions[name]}" in place of {old}'


def _name(knob: Knob, request: Request) -> str:
    if isinstance(knob, str):
        return ""
    if knob in request.conda:
        return matchspec.parse(knob.text).name
    return canonicalize_name(Requirement(knob.text).name)


def _near_release(knob: Knob, request: Request) -> Version | None:
    """Where to look for a TensorFlow once this knob no longer chooses one."""
    name = _name(knob, request)
    number = re.search(r"\d+(\.\d+)?", request.cuda if isinstance(knob, str) else knob.text)
    if number and name in stacks.names().all:
        return Version(number[0])
    if number and (knob == "cuda" or suppliers.plays(name, "conda-toolkit")):
        return stacks.newest_series_for(Version(number[0]))
    return None
