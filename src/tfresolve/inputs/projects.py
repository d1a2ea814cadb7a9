"""A project's own description: `pyproject.toml`, `Pipfile`, `setup.cfg` or `setup.py`."""

import configparser
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from tfresolve.errors import InputError
from tfresolve.inputs import poetry
from tfresolve.inputs.declared import Build, Declared, NeedsBuild
from tfresolve.inputs.text import label, line_of, parse_toml, read_text
from tfresolve.parsers import lenient, setup_py
from tfresolve.parsers.lines import flatten, lines_of

Lines = Iterator[tuple[str, str]]
"""Lines that pip would read, each with its origin."""

FILES = ("pyproject.toml", "setup.cfg", "setup.py")

_TOML = re.compile(
    r"^\s*\[{1,2}(project|build-system|tool\.[\w.-]+|packages|source)[\].]", re.MULTILINE
)
_CFG = re.compile(r"^\s*\[(options|metadata)[\].]", re.MULTILINE)
_PY = re.compile(r"^\s*(from|import)\s+(setuptools|distutils)|^[^#\n]*\bsetup\s*\(", re.MULTILINE)


def recognises(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_TOML, _CFG, _PY))


def lines(path: Path, text: str, into: Declared, extras: Sequence[str] = ()) -> Lines:
    reader = _from_toml if _TOML.search(text) else _from_cfg if _CFG.search(text) else _from_py
    try:
        yield from reader(path, text, into, extras)
    except (ValueError, TypeError, AttributeError, configparser.Error) as error:
        raise InputError(
            f"can't read the dependencies in {label(path)}",
            details=str(error).splitlines()[:2],
            hint="correct the file",
        ) from None


def lines_of_folder(folder: Path, origin: str, into: Declared, extras: Sequence[str]) -> Lines:
    """From the first of its files that lists dependencies."""
    paths = [folder / name for name in FILES if (folder / name).is_file()]
    if not paths:
        raise InputError(
            f"{origin or folder}: that folder holds no project",
            hint="remove the line, or name a requirements file with -f",
        )
    for path in paths:
        if found := list(lines(path, read_text(path), into, extras)):
            yield from found
            if any(not text.startswith("python") for text, _ in found):
                return


def _from_toml(path: Path, text: str, into: Declared, extras: Sequence[str]) -> Lines:
    document = parse_toml(path, text)
    project, tool = document.get("project", {}), document.get("tool", {})
    optional = project.get("optional-dependencies", {})
    listed = [*project.get("dependencies", ()), *_chosen(optional, extras)]
    yield from _placed(listed, path, text)
    yield from _python(project.get("requires-python", ""), path, text, "requires-python")
    if "dependencies" in project.get("dynamic", ()) and "poetry" not in tool:
        dynamic = tool.get("setuptools", {}).get("dynamic", {}).get("dependencies", {})
        yield from ((f"-r {name}", label(path)) for name in lines_of(dynamic.get("file")))
    table = document.get("packages") or tool.get("poetry", {}).get("dependencies", {})
    for name, entry in table.items():
        origin = line_of(
            path, text, rf"^\s*[\"']?{re.escape(name)}[\"']?\s*=|\.{re.escape(name)}\]"
        )
        yield from ((line, origin) for line in poetry.lines_for(name, entry))
    requires = document.get("requires", {})
    if python := requires.get("python_full_version") or requires.get("python_version"):
        yield f"python=={python}.*", line_of(path, text, r"python_(full_)?version")
    for position, source in enumerate(document.get("source", ())):
        yield f"{'--extra-index-url' if position else '-i'} {source['url']}", label(path)


def _from_cfg(path: Path, text: str, into: Declared, extras: Sequence[str]) -> Lines:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    section = "options.extras_require"
    optional = dict(parser[section]) if parser.has_section(section) else {}
    required = parser.get("options", "install_requires", fallback="").strip()
    if required.startswith("file:"):
        yield from ((f"-r {name.strip()}", label(path)) for name in required[5:].split(","))
        required = ""
    yield from _placed([*lines_of(required), *_chosen(optional, extras)], path, text)
    yield from _python(
        parser.get("options", "python_requires", fallback=""), path, text, "python_requires"
    )


def _from_py(path: Path, text: str, into: Declared, extras: Sequence[str]) -> Lines:
    setup = setup_py.keywords(text)
    required, optional = setup.get("install_requires"), setup.get("extras_require", {})
    if required is setup_py.COMPUTED or (extras and optional is setup_py.COMPUTED):
        yield from _placed(_built(path, into.build, extras), path, text)
    else:
        optional = optional if isinstance(optional, dict) else {}
        conditional = flatten({k: lines_of(v) for k, v in optional.items() if k[:1] == ":"})
        listed = [*lines_of(required), *conditional, *_chosen(optional, extras)]
        yield from _placed(listed, path, text)
    if isinstance(python := setup.get("python_requires"), str):
        yield from _python(python, path, text, "python_requires")


def _built(path: Path, build: Build | None, extras: Sequence[str]) -> Iterator[str]:
    if build is None:
        raise NeedsBuild(
            f"{label(path)} computes its dependencies, and locking runs no code",
            hint="add --allow-build to run it, or name the file that it reads with -f",
        )
    for text in build(path.parent):
        extra = re.search(r"(\band )?extra == ['\"]([^'\"]+)['\"]", text)
        if not extra:
            yield text
        elif canonicalize_name(extra[2]) in map(canonicalize_name, extras):
            yield text.replace(extra[0], "").rstrip("; ")


def _chosen(optional: dict[str, Any], extras: Iterable[str]) -> list[str]:
    wanted = set(map(canonicalize_name, extras))
    groups = (group for name, group in optional.items() if canonicalize_name(name) in wanted)
    return [line for group in groups for line in lines_of(group)]


def _placed(requirements: Iterable[str], path: Path, text: str) -> Lines:
    for requirement in requirements:
        words = re.escape(requirement.partition(";")[0].strip())
        yield requirement, line_of(path, text, rf"(^\s*|[\"']|=\s*){words}\s*($|[\"';#])")


def _python(limits: str, path: Path, text: str, key: str) -> Lines:
    if specifier := lenient.specifier(limits):
        yield f"python{specifier}", line_of(path, text, key)
