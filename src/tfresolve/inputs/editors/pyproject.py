"""Edit the dependencies, extras and groups of a `pyproject.toml`, also in Poetry's tables."""

from typing import Any

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.inputs import edits
from tfresolve.inputs.editors import pyproject_lists, toml
from tfresolve.inputs.editors.pyproject_lists import MAIN, Section, named
from tfresolve.inputs.edits import IsOld, ListedSpec
from tfresolve.inputs.files import InputFile
from tfresolve.lock.model import Lock
from tfresolve.model.specs import Spec
from tfresolve.parsers import lenient
from tfresolve.projects.declarations import at

_POETRY_PLACE = ("git", "rev", "branch", "tag", "subdirectory", "path", "develop", "url", "file")


def with_entry(file: InputFile, new: ListedSpec, lock: Lock) -> InputFile | None:
    """If only an included group or extra has the package, its entry there is replaced."""
    requirement = lenient.requirement(new.as_written) if new.manager == "pip" else None
    if requirement is None:
        return None
    document = toml.parse(file)
    part = pyproject_lists.part_called(new.spec.group, document, lock.request)
    own = pyproject_lists.lists_of(part, document)
    taken_in = pyproject_lists.lists_taken_in([part], document, lock.request)
    places = [place for place in own if _keys(place, new.replaces, lock)][:1]
    places = places or [place for place in taken_in if _keys(place, new.replaces, lock)]
    places = places or own[:1] or _new_places(document, part, requirement)
    for place in places:
        if not isinstance(place, dict):
            toml.replace_in(place, _entries(place, lock), new.replaces, new)
        elif requirement.url:
            return None
        else:
            same = _keys(place, lambda old: old.package == new.package, lock)
            _set_poetry_entry(place, same[0] if same else requirement.name, requirement)
    return toml.as_file(document, file) if places else None


def without(file: InputFile, is_old: IsOld, lock: Lock) -> InputFile:
    """Groups and extras that the lock doesn't take in are left as they are."""
    document, request = toml.parse(file), lock.request
    parts = [MAIN, *(Section("group", name) for name in request.groups)]
    parts += (Section("extra", name) for name in request.extras)
    for place in pyproject_lists.lists_taken_in(parts, document, request):
        for key in reversed(_keys(place, is_old, lock)):
            del place[key]
    for members in at(document, "tool poetry extras").values():  # Poetry refuses an unknown name.
        toml.replace_in(members, _entries(members, lock), is_old, None)
    return toml.as_file(document, file)


def is_extra(name: str, file: InputFile, lock: Lock) -> bool:
    return pyproject_lists.part_called(name, toml.parse(file), lock.request).kind == "extra"


def _set_poetry_entry(table: Any, name: str, requirement: Requirement) -> None:
    """An entry that is a table already keeps its other keys, such as `source`."""
    version = str(requirement.specifier) or "*"
    more = {"extras": sorted(requirement.extras), "markers": str(requirement.marker or "")}
    if not isinstance(table.get(name), dict):
        table[name] = tomlkit.inline_table() if any(more.values()) else version
    if isinstance(entry := table[name], dict):
        entry.update(version=version, **{key: value for key, value in more.items() if value})
        for key in entry.keys() & _POETRY_PLACE:
            del entry[key]


def _entries(place: Any, lock: Lock) -> dict[Any, ListedSpec]:
    """Return the entries of a list by position, and those of a table by key."""
    items = zip(place, place, strict=True) if isinstance(place, dict) else enumerate(place)
    specs = {key: Spec(str(text)) for key, text in items if isinstance(text, str)}
    return {key: edits.entry_of(spec, "pip", lock) for key, spec in specs.items()}


def _keys(place: Any, is_old: IsOld, lock: Lock) -> list[Any]:
    return [key for key, entry in _entries(place, lock).items() if is_old(entry)]


def _new_places(document: Any, part: Section, requirement: Requirement) -> list[Any]:
    """Add the list for a part that has none, unless another file must be what describes it."""
    project, poetry = at(document, "project"), at(document, "tool poetry")
    if part.kind == "extra":
        return _join_poetry_extra(poetry, part.name, requirement.name)
    if part.kind == "group" and "dependencies" in poetry and "dependency-groups" not in document:
        return [toml.table_at(poetry, "group", part.name, "dependencies")]
    if part == MAIN and (not project or "dependencies" in project.get("dynamic", ())):
        return []
    table = project if part == MAIN else toml.table_at(document, "dependency-groups")
    table[part.name or "dependencies"] = tomlkit.array().multiline(True)
    return [table[part.name or "dependencies"]]


def _join_poetry_extra(poetry: Any, extra: str, name: str) -> list[Any]:
    """Poetry's extras hold only names. The versions are among its dependencies, as optional."""
    for members in named(at(poetry, "extras"), extra):
        dependencies = toml.table_at(poetry, "dependencies")
        if canonicalize_name(name) not in map(canonicalize_name, members):
            members.append(name)
        if not named(dependencies, canonicalize_name(name)):
            dependencies[name] = tomlkit.inline_table()
            dependencies[name].update(version="*", optional=True)
        return [dependencies]
    return []
