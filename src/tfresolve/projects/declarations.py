"""What a project says about itself in `pyproject.toml`, `setup.cfg` or `setup.py`.

The same three functions serve the user's own project and an sdist from an index.
"""

import configparser
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfresolve.parsers.lines import lines_of
from tfresolve.projects import setup_py


class InvalidSetupCfg(ValueError):
    """A `setup.cfg` can't be parsed."""

    @property
    def line(self) -> int:
        """The number of the first line at fault."""
        cause = self.args[0]
        return int(getattr(cause, "lineno", 0) or getattr(cause, "errors", [(0,)])[0][0])


@dataclass(frozen=True)
class Declarations:
    """The contents of one such file. None stands for what it doesn't state."""

    requires: list[str] | None = None
    extras: Mapping[str, list[str]] | None = None
    requires_python: str = ""
    build_requires: list[str] | None = None
    requirement_files: tuple[str, ...] = ()
    """Files that hold the requirements, where it names those in place of a list."""
    computes_requires: bool = False
    computes_extras: bool = False
    name: str = ""
    version: str = ""


def at(document: Any, path: str) -> Any:
    """Return the value at some keys of a TOML document, or else an empty table."""
    for key in path.split():
        document = document.get(key, {})
    return document


def from_pyproject(document: Mapping[str, Any]) -> Declarations:
    project = document.get("project", {})
    is_dynamic = "dependencies" in project.get("dynamic", ())
    has_dynamic_extras = "optional-dependencies" in project.get("dynamic", ())
    dynamic = at(document, "tool setuptools dynamic")
    files = dynamic.get("dependencies", {}).get("file") if is_dynamic else None
    extras = _as_lines(project.get("optional-dependencies", {}))
    for name, table in dynamic.get("optional-dependencies", {}).items():
        extras[name] = [f"file: {', '.join(lines_of(table.get('file')))}"]
    return Declarations(
        requires=lines_of(project.get("dependencies")) if "project" in document else None,
        extras=extras,
        requires_python=project.get("requires-python", ""),
        build_requires=document.get("build-system", {}).get("requires"),
        requirement_files=tuple(lines_of(files)),
        computes_requires=is_dynamic,
        computes_extras=has_dynamic_extras and "optional-dependencies" not in dynamic,
        name=str(project.get("name", "")),
        version=str(project.get("version", "")),
    )


def parse_setup_cfg(text: str) -> configparser.RawConfigParser:
    """Return the sections of a `setup.cfg`, or raise InvalidSetupCfg."""
    parser = configparser.RawConfigParser(strict=False)
    # setuptools took `install-requires` too.
    parser.optionxform = _with_underscores  # type: ignore[method-assign]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise InvalidSetupCfg(error) from None
    return parser


def from_setup_cfg(text: str) -> Declarations:
    parser = parse_setup_cfg(text)
    required = lines_of(parser.get("options", "install_requires", fallback=""))
    files = files_in(required)
    section = "options.extras_require"
    return Declarations(
        requires=[] if files else required,
        extras=_as_lines(parser[section] if parser.has_section(section) else {}),
        requires_python=parser.get("options", "python_requires", fallback=""),
        build_requires=lines_of(parser.get("options", "setup_requires", fallback="")),
        requirement_files=tuple(files),
        name=parser.get("metadata", "name", fallback=""),
        version=parser.get("metadata", "version", fallback=""),
    )


def from_setup_py(source: str) -> Declarations:
    found = setup_py.keywords(source) | setup_py.arguments(source, "name", "version")
    literal = {key: value for key, value in found.items() if value is not setup_py.COMPUTED}
    texts = {key: value for key, value in found.items() if isinstance(value, str)}
    extras = found.get("extras_require")
    return Declarations(
        requires=lines_of(literal["install_requires"]) if "install_requires" in literal else None,
        extras=_as_lines(extras) if isinstance(extras, dict) else None,
        requires_python=texts.get("python_requires", ""),
        build_requires=lines_of(literal.get("setup_requires")),
        computes_requires=found.get("install_requires") is setup_py.COMPUTED,
        computes_extras=extras is setup_py.COMPUTED,
        name=texts.get("name", ""),
        version=texts.get("version", ""),
    )


def files_in(lines: list[str]) -> list[str]:
    """Return the files that a value names as `file: A, B`, in place of a list of requirements."""
    if not lines or not lines[0].startswith("file:"):
        return []
    return list(filter(None, map(str.strip, ",".join(lines).removeprefix("file:").split(","))))


def _with_underscores(optionstr: str) -> str:
    is_option = optionstr.lower().endswith(("-requires", "-dir"))
    return optionstr.lower().replace("-", "_") if is_option else optionstr.lower()


def _as_lines(extras: Mapping[str, object]) -> dict[str, list[str]]:
    return {name: lines_of(requirements) for name, requirements in extras.items()}
