"""Read a project's `pyproject.toml`, `Pipfile`, `setup.cfg` or `setup.py` as lines for pip."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import Build, NeedsBuild, ParsedInputs
from tfresolve.inputs.readers import poetry
from tfresolve.parsers import lenient, project
from tfresolve.parsers.lines import flatten

Lines = Iterator[tuple[str, str]]
"""Lines that pip would read, each with its origin."""

FILES = ("pyproject.toml", "setup.cfg", "setup.py")

_TOML = re.compile(r"^\s*\[{1,2}(project|build-system|tool\.[\w.-]+|packages|source)[\].]", re.M)
_CFG = re.compile(r"^\s*\[(options|metadata)[\].]", re.MULTILINE)
_PY = re.compile(r"^\s*(from|import)\s+(setuptools|distutils)|^[^#\n]*\bsetup\s*\(", re.MULTILINE)


def recognises(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_TOML, _CFG, _PY))


def lines(file: InputFile, into: ParsedInputs, extras: Sequence[str] = ()) -> Lines:
    try:
        if _TOML.search(file.text):
            yield from _from_toml(file, extras)
        elif _CFG.search(file.text):
            yield from _from_cfg(file, extras)
        else:
            yield from _from_py(file, extras, into.build)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"can't read the dependencies in {file.label}",
            details=str(error).splitlines()[:2],
            hint="correct the file",
        ) from None


def lines_of_folder(folder: Path, origin: str, into: ParsedInputs, extras: Sequence[str]) -> Lines:
    """Yield the lines of a folder's project files, up to the first that lists dependencies."""
    candidates = (InputFile(into.root, folder / name) for name in FILES)
    files = [file for file in candidates if file.location.is_file()]
    if not files:
        raise InputError(
            f"{origin or folder}: that folder holds no project",
            hint="remove the line, or name a requirements file with -f",
        )
    for file in files:
        found = list(lines(file, into, extras))
        yield from found
        if any(not line.startswith("python") for line, _ in found):
            return


def _from_toml(file: InputFile, extras: Sequence[str]) -> Lines:
    document = file.as_toml()
    declared, tool = project.from_pyproject(document), document.get("tool", {})
    yield from _located([*(declared.requires or ()), *_of_extras(declared.extras, extras)], file)
    yield from _python(declared, file, "requires-python")
    yield from () if "poetry" in tool else _includes(declared, file)
    table = document.get("packages") or tool.get("poetry", {}).get("dependencies", {})
    for name, entry in table.items():
        origin = file.origin_of(rf"^\s*[\"']?{re.escape(name)}[\"']?\s*=|\.{re.escape(name)}\]")
        yield from ((line, origin) for line in poetry.lines_for(name, entry))
    requires = document.get("requires", {})
    if python := requires.get("python_full_version") or requires.get("python_version"):
        yield f"python=={python}.*", file.origin_of(r"python_(full_)?version")
    for position, source in enumerate(document.get("source", ())):
        yield f"{'--extra-index-url' if position else '-i'} {source['url']}", file.label


def _from_cfg(file: InputFile, extras: Sequence[str]) -> Lines:
    declared = project.from_setup_cfg(file.text)
    yield from _includes(declared, file)
    yield from _located([*(declared.requires or ()), *_of_extras(declared.extras, extras)], file)
    yield from _python(declared, file, "python_requires")


def _from_py(file: InputFile, extras: Sequence[str], build: Build | None) -> Lines:
    declared = project.from_setup_py(file.text)
    if declared.computes_requires or (extras and declared.computes_extras):
        yield from _located(_built(file, build, extras), file)
    else:
        conditional = flatten({k: v for k, v in (declared.extras or {}).items() if k[:1] == ":"})
        listed = [*(declared.requires or ()), *conditional, *_of_extras(declared.extras, extras)]
        yield from _located(listed, file)
    yield from _python(declared, file, "python_requires")


def _built(file: InputFile, build: Build | None, extras: Sequence[str]) -> Iterator[str]:
    if build is None:
        raise NeedsBuild(
            f"{file.label} computes its dependencies, and locking runs no code",
            hint="add --allow-build to run it, or name the file that it reads with -f",
        )
    for text in build(file.location.parent):
        extra = re.search(r"(\band )?extra == ['\"]([^'\"]+)['\"]", text)
        if not extra:
            yield text
        elif canonicalize_name(extra[2]) in map(canonicalize_name, extras):
            yield text.replace(extra[0], "").rstrip("; ")


def _of_extras(groups: Mapping[str, list[str]] | None, extras: Iterable[str]) -> list[str]:
    wanted = set(map(canonicalize_name, extras))
    chosen = (group for name, group in (groups or {}).items() if canonicalize_name(name) in wanted)
    return [line for group in chosen for line in group]


def _located(requirements: Iterable[str], file: InputFile) -> Lines:
    for requirement in requirements:
        words = re.escape(requirement.partition(";")[0].strip())
        yield requirement, file.origin_of(rf"(^\s*|[\"']|=\s*){words}\s*($|[\"';#])")


def _includes(declared: project.Declarations, file: InputFile) -> Lines:
    return ((f"-r {name}", file.label) for name in declared.requirement_files)


def _python(declared: project.Declarations, file: InputFile, key: str) -> Lines:
    if specifier := lenient.specifier(declared.requires_python):
        yield f"python{specifier}", file.origin_of(key)
