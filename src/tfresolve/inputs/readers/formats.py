"""Hand each input file to the reader of its format."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.inputs.config import LockConfig
from tfresolve.inputs.files import LOCK_OF, PROJECT_FILES, PYLOCK, InputFile
from tfresolve.inputs.parsed import Build, Fetch, ParsedInputs, conda_spec, pip_spec
from tfresolve.inputs.project import Line, ProjectUse
from tfresolve.inputs.readers import (
    conda_list,
    groups,
    local_projects,
    other_locks,
    pip_list,
    project_files,
    requirements_txt,
)
from tfresolve.inputs.readers.requirements_txt import LineReader

Reader = Callable[[InputFile, ParsedInputs], None]

_YAML_KEY = re.compile(r"^[ \t{]*[\"']?(dependencies|channels|name|pip)[\"']? *:", re.M | re.I)
_LOCK_METADATA = re.compile(r'^[{ \t]*"_meta" *:|^content-hash = ', re.MULTILINE)
_LOCK_VERSION = re.compile(r"^[ \t]*[\"']?lock-version[\"']?[ \t]*=", re.MULTILINE)
_UNREAD_LOCKS = {
    "uv.lock": "run `uv export -o pylock.toml`, and read that file",
    "pdm.lock": "run `pdm export -f pylock -o pylock.toml`, and read that file",
    "conda-lock.yml": "read the environment.yml that it was made from",
    "tfresolve.lock": "read the environment.yml beside it, or install it with `tfresolve install`",
}


def _is_pylock(file: InputFile) -> bool:
    """`poetry.lock` has the same key, but in a table."""
    top = re.split(r"\n[ \t]*\[", f"\n{file.text}", maxsplit=1)[0]
    return bool(PYLOCK.fullmatch(file.path.name) or _LOCK_VERSION.search(top))


def _read_pylock(file: InputFile, into: ParsedInputs) -> None:
    from tfresolve.inputs.readers import pylock  # Seldom needed, and `check` comes this way.

    pylock.read(file, into)


def _refuse_lock(file: InputFile, _into: ParsedInputs) -> None:
    raise InputError(
        f"{file.label} is a lock that can't be an input", hint=_UNREAD_LOCKS[file.path.name]
    )


def _is_other_lock(file: InputFile) -> bool:
    if file.path.name in PROJECT_FILES:
        return False
    return file.path.name in LOCK_OF.values() or bool(_LOCK_METADATA.search(file.text))


def _read_project(file: InputFile, into: ParsedInputs) -> None:
    into.project_uses.append(ProjectUse(file.path.parent, file=file))


def read_environment(file: InputFile, into: ParsedInputs) -> None:
    from tfresolve.inputs.readers import environment_yml  # PyYAML is slow to import.

    environment_yml.read(file, into)


FORMATS: list[tuple[Callable[[InputFile], object], Reader]] = [
    (lambda file: file.path.name in _UNREAD_LOCKS, _refuse_lock),
    (_is_pylock, _read_pylock),
    (_is_other_lock, other_locks.read),
    (project_files.recognises, _read_project),
    (lambda file: _YAML_KEY.search(file.text), read_environment),
    (pip_list.recognises, pip_list.read),
    (conda_list.recognises, conda_list.read),
    (lambda _: True, requirements_txt.read),
]
"""For each format, a test of a file and a reader. The first test that passes decides."""


def read(
    config: LockConfig,
    build: Build | None = None,
    environ: Mapping[str, str] = os.environ,
    fetch: Fetch | None = None,
) -> ParsedInputs:
    """Return all that a configuration's files and typed specs say, as they say it."""
    parsed = ParsedInputs(config.root, build, environ, fetch, config.edited, config.trust)
    parsed.names_groups = bool(config.options.groups)
    typed_files = list(map(Path, config.typed.files))
    table = config.typed.files[0] if config.typed.files else ""
    for file in sorted(config.files, key=lambda file: file.path not in typed_files):
        parsed.trust.check_file(file.path, "" if file.path in typed_files else table)
    for file in config.files:
        if not file.is_request_file:  # The configuration has all that it says.
            read_file(file.as_edited(config.edited), parsed)
    for text, origin in ((spec.text, spec.origin) for spec in config.constraints):
        parsed.constraints.append(pip_spec(parsed.expanded(text, origin), origin))
    LineReader(parsed).lines(Line(spec.text, spec.origin) for spec in config.options.pip)
    for text, origin in ((spec.text, spec.origin) for spec in config.options.conda):
        parsed.conda.append(conda_spec(parsed.expanded(text, origin), origin))
    local_projects.read_mentioned(parsed)
    groups.read(config.options, parsed)
    local_projects.note_uninstalled(parsed)
    given = config.options
    for place in (*given.channels, *given.extra_indexes, *given.find_links, *given.python_path):
        parsed.trust.check_source(place, table)
    for place in parsed.sources:
        parsed.trust.check_source(place, table or "the input")
    if config.options.tensorflow:
        local_projects.limit_framework_by_extras(parsed)
    if config.request_file and not (parsed.pip or parsed.conda):
        parsed.notes.append(f"{config.request_file.label} lists no packages")
    return parsed


def reader_of(file: InputFile) -> Reader:
    return next(reader for recognises, reader in FORMATS if recognises(file))


def read_file(file: InputFile, into: ParsedInputs) -> None:
    before = [*into.pip, *into.conda, *into.constraints]
    into.files.append(file)
    reader_of(file)(file, into)
    local_projects.read_mentioned(into)
    is_empty = before == [*into.pip, *into.conda, *into.constraints]
    if is_empty and not into.names_groups and "tool.tfresolve" not in file.text:
        into.notes.append(f"{file.label} lists no packages")
