"""Follow the tables in which uv and PDM say where a project's packages come from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from tfresolve.inputs.files import InputFile, relative
from tfresolve.inputs.parsed import ParsedInputs, with_own_source
from tfresolve.inputs.project import Line, Project
from tfresolve.inputs.readers import poetry
from tfresolve.inputs.readers.indexes import ListedIndex, ListedIndexes, flat_place, option_line
from tfresolve.inputs.readers.pip_options import PYPI
from tfresolve.parsers import lenient
from tfresolve.parsers.lines import with_markers
from tfresolve.projects import declarations


def with_sources(
    found: Project, tool: Mapping[str, Any], file: InputFile, into: ParsedInputs
) -> Project:
    """Return a project with its indexes, and with the source of each package that has one."""
    uv = tool.get("uv", {})
    entries = (*uv.get("index", ()), *tool.get("pdm", {}).get("source", ()))
    indexes = ListedIndexes(_listed(entry, file) for entry in entries)
    sources = {canonicalize_name(name): entry for name, entry in uv.get("sources", {}).items()}

    def sourced(lines: Sequence[Line], extra: str = "") -> list[Line]:
        result: list[Line] = []
        for line in lines:
            with into.reading(with_own_source(line.text)), file.faults():
                result += list(_from(sources, indexes, line, extra, file, into))
        return result

    return replace(
        found,
        requires=sourced(found.requires),
        settings=[*found.settings, *indexes.options, *_pip_options(uv, file)],
        extras={extra: sourced(lines, extra) for extra, lines in found.extras.items()},
        groups={group: sourced(lines) for group, lines in found.groups.items()},
        replaces_pypi=found.replaces_pypi or indexes.replace_pypi,
    )


def _listed(entry: Mapping[str, Any], file: InputFile) -> ListedIndex:
    is_flat = entry.get("format") == "flat" or entry.get("type") == "find_links"
    return ListedIndex(
        entry.get("name", ""),
        flat_place(entry["url"], file) if is_flat else entry["url"],
        file.origin_of("url", word=entry["url"]),
        is_explicit=entry.get("explicit", False),
        replaces_pypi=entry.get("default", False) or (is_flat and entry.get("name") == PYPI),
        is_flat=is_flat,
    )


def _pip_options(uv: Mapping[str, Any], file: InputFile) -> Iterator[Line]:
    for key in ("index-url", "extra-index-url", "find-links"):
        value = uv.get(key, [])
        for url in [value] if isinstance(value, str) else value:
            yield option_line(f"--{key}", ListedIndex("", url, file.origin_of(rf"^\s*{key}")))


def _from(
    sources: Mapping[Any, Any],
    indexes: ListedIndexes,
    line: Line,
    extra: str,
    file: InputFile,
    into: ParsedInputs,
) -> Iterator[Line]:
    """Yield a line, and then one more for each of its package's sources."""
    yield line
    parsed = lenient.requirement(line.text) if sources else None
    if not parsed or parsed.url:
        return
    name = canonicalize_name(parsed.name)
    for source in poetry.alternatives(sources.get(name, [])):
        if canonicalize_name(source.get("extra", extra)) != extra:
            continue
        place = (
            _member_called(name, file, into) if source.get("workspace") else poetry.place_of(source)
        )
        text = f"{name} @ {place}" if place else re.split(r"\s*;", line.text)[0]
        text = with_markers(text, str(parsed.marker or ""), source.get("marker", ""))
        yield indexes.tied(Line(text, line.origin), source.get("index", ""))


def _member_called(name: str, file: InputFile, into: ParsedInputs) -> str:
    """Return the path of a project in the workspace that this file is in, or raise ValueError."""
    start = file.location.parent.resolve()
    for folder in (start, *start.parents):
        top = InputFile(folder, Path("pyproject.toml"))
        if top.exists:
            into.trust.check_file(top.location, file.label, file.path.parent)
        tool = top.as_toml().get("tool", {}) if top.exists else {}
        patterns = tool.get("uv", {}).get("workspace", {}).get("members", ())
        patterns = [pattern.lstrip("/") for pattern in patterns]
        found = (path for pattern in patterns for path in folder.glob(f"{pattern}/pyproject.toml"))
        for path in (*found, top.location) if patterns else ():
            into.trust.check_file(path, file.label, file.path.parent)
            declared = declarations.from_pyproject(InputFile(file.root, path).as_toml())
            if canonicalize_name(declared.name) == name:
                return f"./{relative(path.parent, start)}"
    raise ValueError(f"its workspace has no member called {name}")
