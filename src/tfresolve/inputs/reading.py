"""Finding the input files, and reading each in whichever format it has."""

import re
from collections.abc import Mapping
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.inputs import conda_list, job, projects
from tfresolve.inputs.declared import Build, Declared, conda_spec
from tfresolve.inputs.requirements_txt import Reader
from tfresolve.inputs.text import label, read_text
from tfresolve.model.request import Request

DEFAULT_FILES = (
    "environment.yml",
    "environment.yaml",
    "requirements.txt",
    "Pipfile",
    *projects.FILES,
)
_YAML_KEY = re.compile(r"^\s*[\"']?(dependencies|channels|name)[\"']?\s*:", re.MULTILINE | re.I)


def default_file() -> Path | None:
    """That of the working folder."""
    if job.has_table(Path("pyproject.toml")):
        return Path("pyproject.toml")
    return next((p for p in map(Path, DEFAULT_FILES) if p.is_file() and _is_an_input(p)), None)


def read(
    flags: Request, build: Build | None = None, environ: Mapping[str, str] | None = None
) -> Declared:
    """All that the files and the typed specs say, as they say it."""
    declared = Declared(build=build, environ=environ)
    for path in map(Path, flags.files):
        _read_file(path, declared)
    Reader(declared, ()).lines((spec.text, spec.origin) for spec in flags.pip)
    declared.conda += [conda_spec(spec.text, spec.origin) for spec in flags.conda]
    return declared


def _is_an_input(path: Path) -> bool:
    """A project's own description counts only if it depends on TensorFlow or Keras."""
    if path.name not in projects.FILES:
        return True
    text = read_text(path)
    try:
        listed = [line for line, _ in projects.lines(path, text, Declared())]
    except InputError:  # Reading it for real will say what is wrong.
        return bool(re.search("tensorflow|keras", text, re.IGNORECASE))
    return any(line.lower().startswith(("tensorflow", "tf-", "keras", "-r ")) for line in listed)


def _read_file(path: Path, into: Declared) -> None:
    text = read_text(path)
    before = len(into.pip) + len(into.conda)
    if projects.recognises(text):
        into.projects.add(path.parent.resolve())
        Reader(into, (path,)).lines(projects.lines(path, text, into))
    elif _YAML_KEY.search(text):
        from tfresolve.inputs import environment_yml  # PyYAML is slow to import.

        environment_yml.read(path, text, into)
    elif conda_list.recognises(text):
        conda_list.read(path, text, into)
    else:
        Reader(into, (path,)).read(text)
    if len(into.pip) + len(into.conda) == before and "tool.tfresolve" not in text:
        into.notes.append(f"{label(path)} lists no packages")
