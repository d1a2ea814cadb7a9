"""Translate Poetry's tables into lines that pip would read. Pipenv's entries have the same form."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from packaging.utils import canonicalize_name

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import ParsedInputs, check_readable, with_own_source
from tfresolve.inputs.project import Line, Project
from tfresolve.inputs.readers import poetry_versions
from tfresolve.inputs.readers.indexes import ListedIndex, ListedIndexes
from tfresolve.model.urls import without_secrets
from tfresolve.parsers import lenient
from tfresolve.parsers.lines import with_markers

_PRIORITIES = ("default", "primary", "secondary", "supplemental", "explicit")
_MARKER_KEYS = (
    *("os_name", "platform_machine", "platform_system", "python_version", "sys_platform"),
    *("python_full_version", "implementation_name", "platform_python_implementation"),
)


@dataclass(frozen=True)
class EntryReader:
    """Reads the entries of one file's dependency tables."""

    file: InputFile
    indexes: ListedIndexes
    into: ParsedInputs

    def table(self, entries: Mapping[str, Any], header: str = "") -> list[Line]:
        return [line for name, entry in entries.items() for line in self.lines(name, entry, header)]

    def lines(self, name: str, entry: Any, header: str = "", *markers: str) -> list[Line]:
        """Return the lines for a version, a table or a list of them. `header` finds its line."""
        key = re.escape(name)
        pattern = rf"^\s*[\"']?{key}[\"']?\s*[=:]|\.{key}\]|^name = \"{key}\""
        origin = self.file.origin_of(pattern, header, word=name)
        with self.into.reading(with_own_source(name) if _names_a_place(entry) else name):
            check_readable(f"{name}{entry}", origin)
            try:
                tables = alternatives(entry)
                return [line for one in tables for line in self._of(name, one, origin, markers)]
            except (ValueError, TypeError, AttributeError, AssertionError) as error:
                raise InputError(
                    f"{origin}: can't read the entry for {name}",
                    details=without_secrets(str(error)).splitlines()[:2],
                    hint="correct it",
                ) from None
        return []

    def _of(
        self, name: str, table: Mapping[str, Any], origin: str, outer: Sequence[str]
    ) -> Iterator[Line]:
        markers = (*outer, *_markers(table))
        extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
        if place := place_of(table):
            # Pipenv makes up a name, from a hash, for an entry that has none.
            is_named = not re.fullmatch("[0-9a-f]{7}", name)
            text = f"{name}{extras} @ {place}" if is_named else place + extras
            yield Line(with_markers(text, *markers), origin)
            return
        if vcs := table.keys() & {"hg", "svn", "bzr"}:
            raise ValueError(f"only git's repositories can be locked, and not {min(vcs)}'s")
        index = self.indexes.url_of(table.get("source") or table.get("index") or "")
        found = poetry_versions.versions(table.get("version", "*"), is_python=name == "python")
        yield Line(with_markers(f"{name}{extras}{found.span}", *markers), origin, index)
        if found.limit:
            yield Line(with_markers(name + found.limit, *markers), origin, is_limit=True)
        if found.is_narrowed:
            what = f"{name} {table['version']} to {found.limit}"
            self.into.change('narrowed, since pip has no "or"', what)
        if table.get("allow-prereleases"):
            self.into.change("given a pre-release only if nothing else fits", name)


def _names_a_place(entry: Any) -> bool:
    """Return whether an entry, even a malformed one, gives its package a source."""
    keys = {"source", "index", "url", "file", "path", "git", "hg", "svn", "bzr"}
    tables = entry if isinstance(entry, list) else [entry]
    return any(isinstance(table, dict) and keys & table.keys() for table in tables)


def alternatives(entry: Any) -> list[Mapping[str, Any]]:
    entries = entry if isinstance(entry, list) else [entry]
    if not all(isinstance(one, str | dict) for one in entries):
        raise ValueError(f"{entry!r} is neither a version nor a table")
    return [{"version": one} if isinstance(one, str) else one for one in entries]


def place_of(table: Mapping[str, Any]) -> str:
    """Return the URL or path of an entry that comes from no index, or else the empty string."""
    folder = f"#subdirectory={table['subdirectory']}" if table.get("subdirectory") else ""
    if "git" in table:
        revision = next((f"@{table[k]}" for k in ("rev", "ref", "tag", "branch") if k in table), "")
        url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", table["git"].removeprefix("git+"))
        return f"git+{url}{revision}{folder}"
    place: str = table.get("url") or table.get("file") or table.get("path") or ""
    return place and place + folder


def completed(
    found: Project, document: Mapping[str, Any], file: InputFile, into: ParsedInputs
) -> Project:
    """Return what `[project]` declares, together with what `[tool.poetry]` does."""
    tool = document["tool"]["poetry"]
    reader = EntryReader(file, indexes_of(tool, file), into)
    entries = dict(tool.get("dependencies", {}))
    python = reader.lines("python", entries.pop("python")) if "python" in entries else []
    header = r"^[ \t]*\[tool\.poetry\.dependencies"
    extras = {extra: _refined(lines, entries, reader) for extra, lines in found.extras.items()}
    if found.requires:  # The entries then only say more about those packages.
        requires = _refined(found.requires, entries, reader)
    else:
        requires = reader.table(_without_optional(entries), header)
    for extra, names in tool.get("extras", {}).items():
        members = set(map(canonicalize_name, names))
        own = {name: entry for name, entry in entries.items() if canonicalize_name(name) in members}
        extras.setdefault(canonicalize_name(extra), reader.table(own, header))
    groups = {name: group.get("dependencies", {}) for name, group in tool.get("group", {}).items()}
    groups |= {"dev": tool["dev-dependencies"]} if "dev-dependencies" in tool else {}
    return Project(
        name=found.name or canonicalize_name(tool.get("name", "")),
        requires=requires,
        settings=[*found.settings, *python, *reader.indexes.options],
        extras=extras,
        groups={**found.groups, **optional_groups(groups, reader)},
        included_groups={
            name: [*found.included_groups.get(name, ()), *_groups_included_by(name, tool)]
            for name in (*found.groups, *groups)
        },
        replaces_pypi=reader.indexes.replace_pypi,
    )


def _groups_included_by(name: str, tool: Mapping[str, Any]) -> list[str]:
    return list(tool.get("group", {}).get(name, {}).get("include-groups", ()))


def optional_groups(groups: Mapping[str, Any], reader: EntryReader) -> dict[str, list[Line]]:
    """Return the lines of groups that aren't asked for. A fault in one is no reason to stop."""
    quiet = replace(reader, into=ParsedInputs(reader.into.root))
    found = {}
    for name, entries in groups.items():
        try:
            found[name] = quiet.table(entries, rf"^[ \t]*\[.*{re.escape(name)}")
        except InputError as error:
            reader.into.notes.append(f"the group {name} isn't read: {error.message}")
    return found


def indexes_of(tool: Mapping[str, Any], file: InputFile) -> ListedIndexes:
    """A primary source turns PyPI off. One with no priority is from before Poetry did that."""

    def priority(source: Mapping[str, Any]) -> str:
        return str(source.get("priority") or ("default" if source.get("default") else "secondary"))

    return ListedIndexes(
        ListedIndex(
            source["name"],
            source.get("url", "") if source["name"].lower() == "pypi" else source["url"],
            file.origin_of(r"^\s*url\s*=", word=source.get("url", "")),
            is_explicit=priority(source) == "explicit",
            replaces_pypi=priority(source) in ("default", "primary"),
        )
        for source in sorted(tool.get("source", ()), key=lambda s: _PRIORITIES.index(priority(s)))
    )


def _without_optional(entries: Mapping[str, Any]) -> dict[str, Any]:
    def is_required(one: object) -> bool:
        return not (isinstance(one, dict) and one.get("optional"))

    return {
        name: list(filter(is_required, entry if isinstance(entry, list) else [entry]))
        for name, entry in entries.items()
    }


def _refined(lines: Sequence[Line], entries: Mapping[str, Any], reader: EntryReader) -> list[Line]:
    """Return the lines of `[project]`, and the entries for their packages under their markers."""
    by_name = {canonicalize_name(name): name for name in entries}
    refined = list(lines)
    for parsed in filter(None, (lenient.requirement(line.text) for line in lines)):
        if name := by_name.get(canonicalize_name(parsed.name)):
            refined += reader.lines(name, entries[name], "", str(parsed.marker or ""))
    return refined


def _markers(table: Mapping[str, Any]) -> Iterator[str]:
    yield table.get("markers", "")
    if "python" in table or "platform" in table:
        yield from poetry_versions.markers(table.get("python", "*"), table.get("platform", "*"))
    yield from (f"{key} {table[key]}" for key in _MARKER_KEYS if key in table)
