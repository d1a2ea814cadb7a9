"""Read the dependency groups and the extras that `--group` and `--extra` name.

Each spec that they bring in carries that name, so that `--no-group` can leave it out again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from tfresolve.errors import InputError
from tfresolve.graphs import reachable
from tfresolve.inputs.files import PROJECT_FILES, InputFile
from tfresolve.inputs.parsed import ParsedInputs
from tfresolve.inputs.project import Line, Project, ProjectUse
from tfresolve.inputs.readers import local_projects, project_files
from tfresolve.inputs.readers.requirements_txt import LineReader
from tfresolve.model.request import Options


def read(options: Options, into: ParsedInputs) -> None:
    if not options.groups and not options.extras:
        return
    use = _main_project(options, into)
    project = project_files.load(replace(use, extras=options.extras), into)
    file = use.file or InputFile(into.root, use.folder / PROJECT_FILES[0])
    chosen = [(name, list(_lines_of_group(name, project))) for name in options.groups]
    chosen += [(name, list(_named("extra", name, project.extras))) for name in options.extras]
    for name, lines in chosen:
        LineReader(into, (file,), replace(use.condition, group=name)).lines(lines)
    local_projects.read_mentioned(into)


def _main_project(options: Options, into: ParsedInputs) -> ProjectUse:
    """Return this folder's `pyproject.toml` if it has the names, or else the input's project."""
    uses = [use for use, _ in into.projects]
    own = [use for use in uses if (into.root / use.folder).resolve() == into.root.resolve()]
    file = InputFile(into.root, Path(PROJECT_FILES[0])).as_edited(into.edited)
    if file.exists:
        into.trust.check_file(file.path, file.label)
    if read := [use for use in own if not use.file or use.file.is_same_as(file)]:
        return read[0]
    if uses and not (file.exists and _has_all_names(file, options)):
        return (own or uses)[0]
    if not file.exists:
        raise InputError(
            f"--group and --extra need a project, and there is no {file.label} here",
            hint="name the project's file with -f",
        )
    into.files.append(file)
    into.notes.append(f"of {file.label}, only what --group and --extra name is read")
    use = ProjectUse(Path(), file=file)
    into.projects.append((use, project_files.load(use, into)))  # So that no index supplies it.
    return use


def _has_all_names(file: InputFile, options: Options) -> bool:
    found = project_files.declared_in(file, ParsedInputs(file.root))
    groups = set(map(canonicalize_name, found.groups))
    return groups.issuperset(options.groups) and found.extras.keys() >= set(options.extras)


def _lines_of_group(name: str, project: Project) -> Iterator[Line]:
    """Yield a group's lines, and those of each group that it includes, once."""
    included = {canonicalize_name(key): more for key, more in project.included_groups.items()}
    start = [canonicalize_name(name)]
    for each in reachable(start, lambda group: map(canonicalize_name, included.get(group, ()))):
        yield from _named("group", each, project.groups)


def _named(kind: str, name: str, table: Mapping[str, Sequence[Line]]) -> Sequence[Line]:
    for key, found in table.items():
        if canonicalize_name(key) == name:
            return found
    others = f"choose from {', '.join(table)}" if table else f"add it to {PROJECT_FILES[0]}"
    raise InputError(f"the project has no {kind} called {name}", hint=others)
