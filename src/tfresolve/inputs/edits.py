"""Add packages to a lock's options and take them out, by whichever of their names is given."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from tfresolve.errors import InputError
from tfresolve.inputs.parsed import conda_spec, pip_spec
from tfresolve.inputs.readers import direct
from tfresolve.inputs.readers.requirements_txt import without_slips
from tfresolve.knowledge.aliases import canonical
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options, Request
from tfresolve.model.specs import Spec, Strength
from tfresolve.model.urls import recordable
from tfresolve.parsers import requirements


class ListedSpec(NamedTuple):
    """A spec of a request, with the package that it stands for."""

    spec: Spec
    manager: str
    package: str
    """The canonical name."""
    marker: str = ""
    is_direct: bool = False
    """It gives a path or a URL."""
    is_project: bool = False
    """That path is one of the lock's editable projects."""

    @property
    def slot(self) -> tuple[str, str]:
        """What it has in common with an entry that it replaces."""
        return self.package, self.marker

    @property
    def file(self) -> str:
        """The label of the file that has it."""
        return re.sub(r":\d+$", "", self.spec.origin)

    @property
    def has_versions(self) -> bool:
        return bool(re.search("[<>=@]", self.spec.text.partition(";")[0]))

    @property
    def as_written(self) -> str:
        """Its text without credentials, for a file that is meant to be committed."""
        text = self.spec.text
        return conda_spec(text).text if self.manager == "conda" else recordable(text)

    def in_group(self, name: str) -> "ListedSpec":
        return self._replace(spec=replace(self.spec, group=name))

    def replaces(self, other: "ListedSpec") -> bool:
        """A project's name alone stands for that project, so it must not replace the path."""
        return self.slot == other.slot and (self.is_direct or not other.is_project)


IsOld = Callable[[ListedSpec], bool]


def packages_in(options: Options, lock: Lock) -> set[str]:
    """Return the canonical name of each package that is asked for or overridden."""
    overridden = (canonical(spec.name) for spec in options.override_specs)
    return {*(entry.package for entry in entries_of(options, lock)), *overridden}


def with_added(options: Options, new: Options, lock: Lock) -> Options:
    """Add specs, in place of those for the same packages under the same markers."""
    added = list(entries_of(new, lock))
    replaced = {entry.slot for entry in added}
    kept = [e for e in entries_of(options, lock) if e.slot not in replaced]
    limited = {entry.package for entry in added if entry.has_versions}
    return _with_entries(options, [*kept, *added], limited)


def without(options: Options, packages: Collection[str], lock: Lock) -> Options:
    kept = [entry for entry in entries_of(options, lock) if entry.package not in packages]
    return _with_entries(options, kept, packages)


def lines_to_add(request: Request, new: Iterable[ListedSpec], lock: Lock) -> Iterator[str]:
    """Say what to change in the request's files for the same effect as `with_added`."""
    written = from_files(request, lock)
    first = request.files[0] if request.files else "the project"
    for entry in new:
        group = entry.spec.group
        same = [e.spec for e in written if entry.replaces(e) and group in ("", e.spec.group)]
        peers = [e for e in written if (e.manager, e.spec.group) == (entry.manager, group)]
        peers = [e for e in peers if e.file == first] or peers
        text = recordable(entry.spec.text)
        if same and same[0].text == text:
            yield f"{same[0].origin}: it has {text} already"
        elif same:
            yield f"{same[0].origin}: change {same[0].text} to {text}"
        elif peers:
            yield f"{peers[-1].spec.origin}: after {peers[-1].spec.text}, add {text}"
        elif group:
            yield f"{first}: add {text} to {group}"
        elif entry.manager == "conda":
            yield f"{first} has no conda packages: add --conda {text} to the command"
        else:
            yield f"{first}: add {text} among pip's packages"


def lines_to_remove(request: Request, packages: Collection[str], lock: Lock) -> list[str]:
    gone = (entry.spec for entry in from_files(request, lock) if entry.package in packages)
    return [f"{spec.origin}: remove {spec.text}" for spec in gone]


def lost_limits(written: Iterable[ListedSpec], new: Iterable[ListedSpec]) -> Iterator[str]:
    """Say which versions the files ask for that a bare name is about to replace."""
    for entry, old in product(new, written):
        is_replaced = entry.replaces(old) and entry.spec.group in ("", old.spec.group)
        if is_replaced and old.has_versions and not entry.has_versions and not entry.is_direct:
            yield f"{old.spec.origin}: {entry.as_written} (any version) replaces {old.as_written}"


def with_python_from_conda(entry: ListedSpec) -> ListedSpec:
    """pip can't install Python, so a file that other tools read mustn't ask pip for it."""
    if (entry.package, entry.manager) != ("python", "pip"):
        return entry
    # For conda, `==3.12` would mean 3.12.0.
    text = re.sub(r"(?<![<>!~=])==?\s*(\d+(\.\d+)?)(\.\*)?$", r"=\1", entry.spec.text, count=1)
    return entry._replace(spec=Spec(text), manager="conda")


def as_options(entries: Iterable[ListedSpec]) -> Options:
    return _with_entries(Options(), list(entries), ())


def from_files(request: Request, lock: Lock) -> list[ListedSpec]:
    """Return the entries that the input files have, as against those that were typed."""
    projects = (
        ListedSpec(spec, "pip", canonical(spec.name), is_direct=True, is_project=True)
        for spec in request.editable
    )
    return [
        e for e in (*projects, *entries_of(request, lock)) if e.spec.strength is Strength.ADAPTABLE
    ]


def _with_entries(options: Options, entries: list[ListedSpec], freed: Collection[str]) -> Options:
    """Return options with just these specs, and without the overrides of the `freed` packages."""
    ordered = sorted(entries, key=lambda entry: entry.spec.text)
    pip, conda = (tuple(e.spec for e in ordered if e.manager == m) for m in ("pip", "conda"))
    overrides = tuple(o.text for o in options.override_specs if canonical(o.name) not in freed)
    return replace(options, pip=pip, conda=conda, overrides=overrides)


def entries_of(options: Options, lock: Lock) -> Iterator[ListedSpec]:
    yield from (entry_of(spec, "pip", lock) for spec in options.pip)
    yield from (entry_of(spec, "conda", lock) for spec in options.conda)


def entry_of(spec: Spec, manager: str, lock: Lock) -> ListedSpec:
    if manager == "conda":
        return ListedSpec(spec, manager, canonical(conda_spec(spec.text).name))
    if direct.is_direct(spec.text) or spec.text.startswith("-"):
        name = direct.name_in(spec.text, lock.pip, lock.projects)
        is_project = name in lock.projects
        return ListedSpec(spec, manager, canonical(name), is_direct=True, is_project=is_project)
    parsed = pip_spec(without_slips(spec.text))
    return ListedSpec(spec, manager, canonical(parsed.name), str(parsed.requirement.marker or ""))


def entry_on_line(text: str, lock: Lock, manager: str = "pip") -> ListedSpec | None:
    """Return the entry on a line of a file. A variable has none, nor an option but `-e`."""
    with suppress(InputError, ValueError):
        if manager == "conda":
            return entry_of(Spec(text), manager, lock)
        requirement, options = requirements.split(text)
        places = (option.value for option in options if option.name == "--editable")
        if requirement := requirement or next(places, ""):
            return entry_of(Spec(requirement), manager, lock)
    return None
