"""Find the nearest request that solves, for the hint of a refusal. Each is checked by solving."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from packaging.version import Version

from tfresolve.errors import Error
from tfresolve.knowledge import suppliers
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.request import Request
from tfresolve.model.specs import CondaSpec, PipSpec
from tfresolve.resolve.dependencies import Option, RequestPart
from tfresolve.resolve.search import search
from tfresolve.resolve.solution import Choice, Edit, Failure

TRIES = 5

S = TypeVar("S", PipSpec, CondaSpec)


def suggest(failure: Failure) -> list[Edit]:
    """Return edits with which the request solves, or none if a few tries find none."""
    context, framework = failure.context, failure.context.framework
    request = replace(context.request, gpu=context.gpu)
    for parts, drop in list(_tries(failure.request_parts, framework))[:TRIES]:
        changed = request
        for part in parts:
            changed = _loosened(changed, part, drop)
        near = next(filter(None, (_near_release(part, request, framework) for part in parts)), None)
        with suppress(Error):
            result = search(context.with_request(changed), near, brief=True)
            if isinstance(result, Choice):
                return [Edit(part, "" if drop else _version_of(part, result)) for part in parts]
    return []


def _tries(
    parts: Sequence[RequestPart], framework: Framework
) -> Iterator[tuple[Sequence[RequestPart], bool]]:
    """Yield which parts to loosen, and whether to drop them whole. The framework moves last."""
    others = [p for p in parts if isinstance(p, Option) or p.name not in framework.distributions]
    ordered = dict.fromkeys([*others, *parts])
    limiting = [p for p in ordered if isinstance(p, Option) or p.name != p.text.lower()]
    yield from (([part], False) for part in limiting[:3])
    if len(limiting) > 1:
        yield limiting, False
    yield from (([part], True) for part in others if not isinstance(part, Option))


def _loosened(request: Request, part: RequestPart, drop: bool) -> Request:
    if isinstance(part, Option):
        default: dict[str, Any] = {part.value: getattr(Request(), part)}
        return replace(request, **default)

    def changed(specs: tuple[S, ...]) -> tuple[S, ...]:
        kept = (spec for spec in specs if spec != part or not drop)
        return tuple(type(s)(s.name, s.origin) if s == part else s for s in kept)

    pip, conda, constraints = (
        changed(request.pip),
        changed(request.conda),
        changed(request.constraints),
    )
    return replace(request, pip=pip, conda=conda, constraints=constraints)


def _version_of(part: RequestPart, choice: Choice) -> str:
    """Return the version that the solution has for a loosened part, if it has one."""
    solution = choice.solutions[0]
    stack, build = solution.stack, solution.stack.build
    if isinstance(part, Option):
        built_for = {Option.CUDA: build.cuda, Option.CUDNN: build.cudnn} if build else {}
        return {Option.PYTHON: stack.target.python_minor, **built_for}.get(part, "")
    if part.name in choice.context.framework.distributions:
        return str(stack.release)
    toolkit = build.cuda if build and suppliers.has_role(part.name, "conda-toolkit") else ""
    return solution.versions.get(part.name, toolkit)


def _near_release(part: RequestPart, request: Request, framework: Framework) -> Version | None:
    """Return where to look for a release of the framework once this part no longer chooses one."""
    name, text = ("", request.cuda) if isinstance(part, Option) else (part.name, part.text)
    number = re.search(r"\d+(\.\d+)?", text)
    if number and name in framework.distributions:
        return Version(number[0])
    if number and (part is Option.CUDA or suppliers.has_role(name, "conda-toolkit")):
        return framework.newest_series_for(Version(number[0]))
    return None
