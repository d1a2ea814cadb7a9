"""Find the lists of a `pyproject.toml` that hold its dependencies, an extra or a group.

In Poetry's form, such a list is a table with a key for each package.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.graphs import reachable
from tfresolve.model.request import Request
from tfresolve.parsers import lenient
from tfresolve.projects.declarations import at


class Section(NamedTuple):
    kind: Literal["main", "extra", "group"]
    name: str = ""


MAIN = Section("main")


def named(table: Mapping[str, Any], name: str) -> list[Any]:
    """Return the values whose keys are spellings of a canonical name."""
    return [value for key, value in table.items() if canonicalize_name(key) == name]


def part_called(name: str, document: Any, request: Request) -> Section:
    """A name that the request doesn't have yet is a group's, unless only an extra has it."""
    group, extra = Section("group", name), Section("extra", name)
    if not name or name in request.groups:
        return group if name else MAIN
    is_extra = lists_of(extra, document) or named(at(document, "tool poetry extras"), name)
    return (
        extra if name in request.extras or (is_extra and not lists_of(group, document)) else group
    )


def lists_of(part: Section, document: Any) -> list[Any]:
    poetry = at(document, "tool poetry")
    if part.kind == "extra":
        return named(at(document, "project optional-dependencies"), part.name)
    if part.kind == "main":
        found = [table.get("dependencies") for table in (at(document, "project"), poetry)]
    else:
        found = named(at(document, "dependency-groups"), part.name)
        found += (table.get("dependencies") for table in named(at(poetry, "group"), part.name))
        found += [poetry.get("dev-dependencies")] if part.name == "dev" else []
    return [one for one in found if one is not None]


def lists_taken_in(parts: Iterable[Section], document: Any, request: Request) -> list[Any]:
    """Return the lists of some parts, followed by those of the parts that they include."""
    taken_in = reachable(parts, lambda part: _included_by(part, document, request))
    return [one for part in taken_in for one in lists_of(part, document)]


def _included_by(part: Section, document: Any, request: Request) -> Iterator[Section]:
    arrays = [one for one in lists_of(part, document) if isinstance(one, list)]
    for requirement in _requirements(arrays):
        if canonicalize_name(requirement.name) == _project_name(document):
            yield from (Section("extra", canonicalize_name(name)) for name in requirement.extras)
    groups = [item["include-group"] for one in arrays for item in one if isinstance(item, dict)]
    if part.kind == "group":
        for table in named(at(document, "tool poetry group"), part.name):
            groups += table.get("include-groups", ())
    yield from (Section("group", canonicalize_name(name)) for name in groups)
    if part == MAIN:
        yield from _extras_asked_for(document, request)


def _extras_asked_for(document: Any, request: Request) -> Iterator[Section]:
    """Yield the extras of a line such as `-e .[plots]`. A request keeps only their requirements."""

    def needs(requirements: Iterable[Requirement]) -> set[tuple[str, str]]:
        pairs = ((canonicalize_name(one.name), str(one.specifier)) for one in requirements)
        return {pair for pair in pairs if pair[0] != _project_name(document)}

    asked = needs(spec.requirement for spec in request.pip if spec.origin and not spec.group)
    main = needs(_requirements([at(document, "project dependencies")]))
    for name, array in at(document, "project optional-dependencies").items():
        if (own := needs(_requirements([array])) - main) and own <= asked:
            yield Section("extra", canonicalize_name(name))


def _requirements(arrays: Iterable[Iterable[Any]]) -> Iterator[Requirement]:
    texts = (str(item) for array in arrays for item in array if isinstance(item, str))
    return filter(None, map(lenient.requirement, texts))


def _project_name(document: Any) -> str:
    return canonicalize_name(at(document, "project").get("name", ""))
