"""Read a project's `pyproject.toml`, `Pipfile`, `setup.cfg` or `setup.py` as lines for pip."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from tfresolve.errors import InputError
from tfresolve.inputs.files import PROJECT_FILES, InputFile
from tfresolve.inputs.parsed import ParsedInputs, Undecidable
from tfresolve.inputs.project import Line, Project, ProjectUse
from tfresolve.inputs.readers import direct
from tfresolve.knowledge import frameworks
from tfresolve.parsers import lenient
from tfresolve.parsers.lines import flatten, with_markers, without_comment
from tfresolve.projects import declarations

_TABLES = "project|build-system|dependency-groups|tool|(dev-)?packages|source"
_TOML = re.compile(rf"^[ \t]*\[{{1,2}} *({_TABLES}) *[\].]", re.MULTILINE)
_CFG = re.compile(r"^[ \t]*\[(options|metadata)[\].]", re.MULTILINE)
_PY = re.compile(r"^[ \t]*(from|import) +(setuptools|distutils)|^[^#\n]*\bsetup *\(", re.MULTILINE)
_EXTRA_MARKER = re.compile(r"\bextra == ['\"]([^'\"]+)['\"]")
_TRUE, _FALSE = 'os_name != ""', 'os_name == ""'
_DEPENDENCY_LINKS = re.compile(r"^[^#\n]*\bdependency_links *=(?!\s*\[\s*\])", re.MULTILINE)
_EGG_LINK = re.compile(r"[\w+]+://[^\s'\"]+#egg=[^\s'\",]+")


def recognises(file: InputFile) -> bool:
    is_known = file.path.name in (*PROJECT_FILES, "Pipfile")
    return is_known or any(pattern.search(file.text) for pattern in (_TOML, _CFG, _PY))


def labels(use: ProjectUse, root: Path) -> list[str]:
    """Return the names that a project's files have in origins."""
    files = (use.file, *(InputFile(root, use.folder / name) for name in PROJECT_FILES))
    return [file.label for file in files if file]


def load(use: ProjectUse, into: ParsedInputs) -> Project:
    """Return what a project declares. Its build code runs only if nothing else can tell."""
    files = [InputFile(into.root, use.folder / name) for name in PROJECT_FILES]
    files = [file.as_edited(into.edited) for file in files if file.exists]
    if not files and not use.file:
        raise InputError(
            f"{use.origin or use.folder}: that folder holds no project",
            hint="remove the line, or name a requirements file with -f",
        )
    for file in (file for file in files if not use.file or file.path != use.file.path):
        into.trust.check_file(file.path, use.origin or file.label, use.folder)
    first = use.file or files[0]
    found, is_open = declared_in(first, into), not use.file
    for file in (file for file in files if not file.is_same_as(first)):
        lacks_requires = not found.requires and (is_open or found.computes_requires)
        if lacks_requires or (is_open and not found.name) or set(use.extras) - found.extras.keys():
            found = _merged(found, declared_in(file, into), lacks_requires)
    into.files += files if is_open or found.computes_requires else []
    lacks_extra = found.computes_extras and set(use.extras) - found.extras.keys()
    if lacks_extra or (found.computes_requires and not found.requires):
        return _built(found, use.file or files[-1], into)
    return found


def declared_in(file: InputFile, into: ParsedInputs) -> Project:
    """Return what one file says, as far as that can be read without running it."""
    name, text = file.path.name, file.text
    is_toml = name in ("pyproject.toml", "Pipfile") or _TOML.search(text)
    with file.faults():
        if is_toml and name not in ("setup.py", "setup.cfg"):
            return _from_toml(file, into)
        if name == "setup.cfg" or (name != "setup.py" and _CFG.search(text)):
            found = _from_declarations(declarations.from_setup_cfg(text), file, "python.requires")
        else:
            found = _from_declarations(declarations.from_setup_py(text), file, "python_requires")
    return _with_dependency_links(found, file, into)


def _with_dependency_links(found: Project, file: InputFile, into: ParsedInputs) -> Project:
    """Take a package from the link that names it, as pip once did. PyPI's may be another."""
    if not (start := _DEPENDENCY_LINKS.search(file.text)):
        return found
    text = "\n".join(map(without_comment, file.text[start.end() :].split("\n")))
    links: dict[str, str] = {
        canonicalize_name(direct.likely_name(url)): url for url in _EGG_LINK.findall(text)
    }
    if not links:
        into.warnings.append(
            f"{file.origin_of('dependency_links')}: pip no longer reads dependency_links, and "
            "these name no package with #egg=; to search one, give it with --find-links"
        )

    def linked(lines: Iterable[Line]) -> Iterator[Line]:
        for line in lines:
            asked = lenient.requirement(line.text)
            name = canonicalize_name(asked.name) if asked and not asked.url else ""
            if asked and name in links and not frameworks.framework_of(name):
                extras = f"[{','.join(sorted(asked.extras))}]" if asked.extras else ""
                text = with_markers(f"{name}{extras} @ {links[name]}", str(asked.marker or ""))
                yield replace(line, text=text)
            else:
                yield line

    extras = {extra: list(linked(lines)) for extra, lines in found.extras.items()}
    return replace(found, requires=list(linked(found.requires)), extras=extras)


def _merged(first: Project, second: Project, lacks_requires: bool) -> Project:
    if lacks_requires:
        first = replace(
            first,
            requires=second.requires,
            settings=[*first.settings, *second.settings],
            computes_requires=first.computes_requires or second.computes_requires,
        )
    return replace(
        first,
        name=first.name or second.name,
        extras={**second.extras, **first.extras},
        computes_extras=first.computes_extras or second.computes_extras,
    )


def _from_toml(file: InputFile, into: ParsedInputs) -> Project:
    from tfresolve.inputs.readers import pipenv, poetry, uv  # They would slow `check` down.

    document = file.as_toml()
    if document.keys() & {"packages", "dev-packages", "source"}:
        return pipenv.from_pipfile(document, file, into)
    found = _from_declarations(declarations.from_pyproject(document), file, "requires-python")
    tool, groups = document.get("tool", {}), document.get("dependency-groups", {})
    says_more = "project" in document or "poetry" in tool or "tfresolve" in tool
    found = replace(
        _with_groups(found, groups, file), has_only_groups=bool(groups) and not says_more
    )
    if "poetry" in tool:
        found = poetry.completed(found, document, file, into)
    return uv.with_sources(found, tool, file, into)


def _with_groups(found: Project, table: Mapping[str, Any], file: InputFile) -> Project:
    groups, included = {}, {}
    for name, entries in table.items():
        groups[name] = _located((entry for entry in entries if not isinstance(entry, dict)), file)
        included[name] = [entry["include-group"] for entry in entries if isinstance(entry, dict)]
    return replace(found, groups=groups, included_groups=included)


def _from_declarations(declared: declarations.Declarations, file: InputFile, key: str) -> Project:
    requires = [*(f"-r {name}" for name in declared.requirement_files), *(declared.requires or ())]
    extras: dict[str, list[Line]] = {}
    for section, lines in (declared.extras or {}).items():
        extra, _, marker = section.partition(":")
        lines = [f"-r {name}" for name in declarations.files_in(lines)] or lines
        texts = flatten({f":{marker}": lines}) if marker else lines
        extras.setdefault(extra and canonicalize_name(extra), []).extend(_located(texts, file))
    listed, conditional = _located(requires, file), extras.pop("", [])
    python = lenient.specifier(declared.requires_python)
    return Project(
        name=canonicalize_name(declared.name),
        requires=[*listed, *conditional] if listed or not declared.computes_requires else [],
        settings=[Line(f"python{python}", file.origin_of(key))] if python else [],
        extras=extras,
        computes_requires=declared.computes_requires,
        computes_extras=declared.computes_extras,
    )


def _built(known: Project, file: InputFile, into: ParsedInputs) -> Project:
    if into.build is None:
        raise Undecidable(
            f"{file.label} computes its dependencies, and locking runs no code",
            hint="add --allow-build to run it, or name the file that it reads with -f",
        )
    extras: dict[str, list[Line]] = {"": []}
    for text in into.build(file.location.parent):
        for extra in set(_EXTRA_MARKER.findall(text)) or {""}:
            lines = extras.setdefault(extra and canonicalize_name(extra), [])
            lines += _located([_for_extra(text, extra)], file)
    return replace(known, requires=extras.pop(""), extras=extras)


def _for_extra(requirement: str, extra: str) -> str:
    """Return a requirement of a wheel's metadata, with its tests of `extra` decided."""
    decided = _EXTRA_MARKER.sub(lambda test: _TRUE if test[1] == extra else _FALSE, requirement)
    return re.sub(rf"\s*(;| and)\s*{_TRUE}$", "", decided)


def _located(requirements: Iterable[str], file: InputFile) -> list[Line]:
    def origin_of(requirement: str) -> str:
        words = requirement.partition(";")[0].strip().removeprefix("-r ")
        return file.origin_of(rf"(^\s*|[\"']|[=:]\s*){re.escape(words)}\s*($|[\"';#])", word=words)

    return [Line(requirement, origin_of(requirement)) for requirement in requirements]
