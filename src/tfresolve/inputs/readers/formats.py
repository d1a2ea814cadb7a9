"""Find the input files, and hand each to the reader of its format."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.inputs.config import LockConfig, has_table
from tfresolve.inputs.files import REQUEST_FILE, InputFile
from tfresolve.inputs.parsed import Build, ParsedInputs, conda_spec, pip_spec
from tfresolve.inputs.readers import conda_list, project_files, requirements_txt
from tfresolve.inputs.readers.requirements_txt import LineReader
from tfresolve.knowledge import frameworks

DEFAULT_FILES = (
    "environment.yml",
    "environment.yaml",
    "requirements.txt",
    "Pipfile",
    *project_files.FILES,
)
"""What `lock` reads when it is given no spec and no file: the first that exists."""

_YAML_KEY = re.compile(r"^\s*[\"']?(dependencies|channels|name)[\"']?\s*:", re.MULTILINE | re.I)


def _read_project(file: InputFile, into: ParsedInputs) -> None:
    into.projects.add(file.location.parent.resolve())
    LineReader(into, (file,)).lines(project_files.lines(file, into))


def _read_environment(file: InputFile, into: ParsedInputs) -> None:
    from tfresolve.inputs.readers import environment_yml  # PyYAML is slow to import.

    environment_yml.read(file, into)


FORMATS: list[tuple[Callable[[str], object], Callable[[InputFile, ParsedInputs], None]]] = [
    (project_files.recognises, _read_project),
    (_YAML_KEY.search, _read_environment),
    (conda_list.recognises, conda_list.read),
    (lambda _: True, requirements_txt.read),
]
"""For each format, a test of a file's text and a reader. The first test that passes decides."""


def default_file(root: Path) -> InputFile | None:
    for name in (REQUEST_FILE, "pyproject.toml"):
        if has_table(file := InputFile(root, Path(name))):
            return file
    files = (InputFile(root, Path(name)) for name in DEFAULT_FILES)
    return next((file for file in files if file.location.is_file() and _is_an_input(file)), None)


def read(
    config: LockConfig, build: Build | None = None, environ: Mapping[str, str] | None = None
) -> ParsedInputs:
    """Return all that a configuration's files and typed specs say, as they say it."""
    parsed = ParsedInputs(config.root, build, environ)
    for file in config.files:
        if not file.is_request_file:  # The configuration has all that it says.
            read_file(file, parsed)
    parsed.constraints += [pip_spec(spec.text, spec.origin) for spec in config.constraints]
    LineReader(parsed, ()).lines((spec.text, spec.origin) for spec in config.options.pip)
    parsed.conda += [conda_spec(spec.text, spec.origin) for spec in config.options.conda]
    if config.request_file and not (parsed.pip or parsed.conda):
        parsed.notes.append(f"{config.request_file.label} lists no packages")
    return parsed


def read_file(file: InputFile, into: ParsedInputs) -> None:
    before = len(into.pip) + len(into.conda)
    reader = next(reader for recognises, reader in FORMATS if recognises(file.text))
    reader(file, into)
    if len(into.pip) + len(into.conda) == before and "tool.tfresolve" not in file.text:
        into.notes.append(f"{file.label} lists no packages")


def _is_an_input(file: InputFile) -> bool:
    """A project's own description counts only if it depends on a framework."""
    if file.path.name not in project_files.FILES:
        return True
    prefixes = tuple(p for f in frameworks.all_frameworks().values() for p in f.name_prefixes)
    text = file.text.lower()
    try:
        listed = [line for line, _ in project_files.lines(file, ParsedInputs(file.root))]
    except InputError:  # Reading it for real will say what is wrong.
        return any(prefix in text for prefix in prefixes if prefix.isalpha())
    return any(line.lower().startswith((*prefixes, "-r ")) for line in listed)
