"""Adding packages to a request and taking them out, by whichever of their names is given."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.inputs import direct
from tfresolve.inputs.declared import conda_spec, pip_spec
from tfresolve.inputs.requirements_txt import without_slips
from tfresolve.knowledge import cleanup, names, stacks
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec
from tfresolve.model.request import Request, Spec
from tfresolve.model.urls import recordable


class _Entry(NamedTuple):
    spec: Spec
    manager: str
    family: str
    marker: str = ""


def family(name: str) -> str:
    """One name for all those that mean the same package, on conda or on PyPI."""
    name = canonicalize_name(names.requested_pypi_name(name.lower()) or name)
    if name in (*stacks.names().all, *stacks.names().conda):
        return stacks.names().default
    return cleanup.family_of(cleanup.real_name(name) or name)[0]


def families_in(request: Request, lock: Lock) -> set[str]:
    overridden = (family(Requirement(text).name) for text in request.overrides)
    return {*(entry.family for entry in _entries(request, lock)), *overridden}


def with_added(request: Request, new: Request, lock: Lock) -> Request:
    """In place of what it says of the same packages, under the same markers."""
    added = list(_entries(new, lock))
    replaced = {(entry.family, entry.marker) for entry in added}
    kept = [e for e in _entries(request, lock) if (e.family, e.marker) not in replaced]
    limited = {entry.family for entry in added if re.search("[<>=@]", entry.spec.text)}
    return _holding(_without_overrides(request, limited), [*kept, *added])


def without(request: Request, families: Collection[str], lock: Lock) -> Request:
    kept = [entry for entry in _entries(request, lock) if entry.family not in families]
    return _holding(_without_overrides(request, families), kept)


def _without_overrides(request: Request, families: Collection[str]) -> Request:
    overrides = (o for o in request.overrides if family(Requirement(o).name) not in families)
    return replace(request, overrides=tuple(overrides))


def lines_to_add(request: Request, new: Request, lock: Lock) -> Iterator[str]:
    """What to do in the request's files for the same effect as `with_added`."""
    written = _written(request, lock)
    for entry in _entries(new, lock):
        same = [e.spec for e in written if (e.family, e.marker) == (entry.family, entry.marker)]
        peers = [e.spec for e in written if e.manager == entry.manager]
        text = recordable(entry.spec.text)
        if same and same[0].text == text:
            yield f"{same[0].origin}: it has {text} already"
        elif same:
            yield f"{same[0].origin}: change {same[0].text} to {text}"
        elif peers:
            yield f"{peers[-1].origin}: after {peers[-1].text}, add {text}"
        elif entry.manager == "conda":
            yield f"{request.files[0]} has no conda packages: add --conda {text} to the command"
        else:
            yield f"{request.files[0]}: add {text} among pip's packages"


def lines_to_remove(request: Request, families: Collection[str], lock: Lock) -> list[str]:
    gone = (entry.spec for entry in _written(request, lock) if entry.family in families)
    return [f"{spec.origin}: remove {spec.text}" for spec in gone]


def _written(request: Request, lock: Lock) -> list[_Entry]:
    return [e for e in _entries(request, lock) if e.spec.origin and not e.spec.inferred]


def _holding(request: Request, entries: list[_Entry]) -> Request:
    ordered = sorted(entries, key=lambda entry: entry.spec.text)
    pip, conda = (tuple(e.spec for e in ordered if e.manager == m) for m in ("pip", "conda"))
    return replace(request, pip=pip, conda=conda)


def _entries(request: Request, lock: Lock) -> Iterator[_Entry]:
    for spec in request.pip:
        if direct.is_direct(spec.text) or spec.text.startswith("-"):
            yield _Entry(spec, "pip", family(direct.name_in(spec.text, lock.pip)))
        else:
            requirement = Requirement(pip_spec(without_slips(spec.text)).text)
            yield _Entry(spec, "pip", family(requirement.name), str(requirement.marker or ""))
    for spec in request.conda:
        yield _Entry(spec, "conda", family(matchspec.parse(conda_spec(spec.text).text).name))
