"""Add packages to a lock's options and take them out, by whichever of their names is given."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from tfresolve.inputs.parsed import conda_spec, pip_spec
from tfresolve.inputs.readers import direct
from tfresolve.inputs.readers.requirements_txt import without_slips
from tfresolve.knowledge.aliases import canonical
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options
from tfresolve.model.specs import Spec, Strength
from tfresolve.model.urls import recordable


class _Entry(NamedTuple):
    spec: Spec
    manager: str
    package: str
    """The canonical name."""
    marker: str = ""


def packages_in(options: Options, lock: Lock) -> set[str]:
    """Return the canonical name of each package that is asked for or overridden."""
    overridden = (canonical(spec.name) for spec in options.override_specs)
    return {*(entry.package for entry in _entries(options, lock)), *overridden}


def with_added(options: Options, new: Options, lock: Lock) -> Options:
    """Add specs, in place of those for the same packages under the same markers."""
    added = list(_entries(new, lock))
    replaced = {(entry.package, entry.marker) for entry in added}
    kept = [e for e in _entries(options, lock) if (e.package, e.marker) not in replaced]
    limited = {entry.package for entry in added if re.search("[<>=@]", entry.spec.text)}
    return _with_entries(options, [*kept, *added], limited)


def without(options: Options, packages: Collection[str], lock: Lock) -> Options:
    kept = [entry for entry in _entries(options, lock) if entry.package not in packages]
    return _with_entries(options, kept, packages)


def lines_to_add(request: Options, new: Options, lock: Lock) -> Iterator[str]:
    """Say what to change in the request's files for the same effect as `with_added`."""
    written = _from_files(request, lock)
    for entry in _entries(new, lock):
        same = [e.spec for e in written if (e.package, e.marker) == (entry.package, entry.marker)]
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


def lines_to_remove(request: Options, packages: Collection[str], lock: Lock) -> list[str]:
    gone = (entry.spec for entry in _from_files(request, lock) if entry.package in packages)
    return [f"{spec.origin}: remove {spec.text}" for spec in gone]


def _from_files(request: Options, lock: Lock) -> list[_Entry]:
    return [e for e in _entries(request, lock) if e.spec.strength is Strength.ADAPTABLE]


def _with_entries(options: Options, entries: list[_Entry], freed: Collection[str]) -> Options:
    """Return options with just these specs, and without the overrides of the `freed` packages."""
    ordered = sorted(entries, key=lambda entry: entry.spec.text)
    pip, conda = (tuple(e.spec for e in ordered if e.manager == m) for m in ("pip", "conda"))
    overrides = tuple(o.text for o in options.override_specs if canonical(o.name) not in freed)
    return replace(options, pip=pip, conda=conda, overrides=overrides)


def _entries(options: Options, lock: Lock) -> Iterator[_Entry]:
    for spec in options.pip:
        if direct.is_direct(spec.text) or spec.text.startswith("-"):
            yield _Entry(spec, "pip", canonical(direct.name_in(spec.text, lock.pip)))
        else:
            parsed = pip_spec(without_slips(spec.text))
            yield _Entry(spec, "pip", canonical(parsed.name), str(parsed.requirement.marker or ""))
    for spec in options.conda:
        yield _Entry(spec, "conda", canonical(conda_spec(spec.text).name))
