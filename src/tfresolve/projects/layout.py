"""Where a project keeps its modules, and which commands it has, as its own files say.

An editable install needs this much. Each build back end has its own key for the modules' folder.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from tfresolve.parsers.lines import lines_of, sections_of
from tfresolve.projects import declarations, setup_py

_EXTENSIONS = "its compiled extensions"
_COMPILING_BACKENDS = ("maturin", "mesonpy", "scikit_build_core")
_UNPACKING = re.compile(r"[(,]\s*\*\*\w")
_MODULE_KEYS = (
    "setuptools py-modules",
    "flit module name",
    "flit metadata module",
    "uv build-backend module-name",
)
_VERSION_KEYS = ("setuptools dynamic version file", "hatch version path", "pdm version path")


@dataclass(frozen=True)
class Layout:
    folders: Sequence[str] = ()
    """Those that belong on Python's path, from the project's folder. Empty if none is named."""
    entry_points: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The `name = module:function` lines of each group."""
    scripts: Sequence[str] = ()
    """The files that are installed as commands."""
    needs_backend: Sequence[str] = ()
    """The parts that only its build code can make, each as the words for a warning."""
    modules: Sequence[str] = ()
    """The packages and modules that it names, which may differ from the project's name."""
    version_files: Sequence[str] = ()
    """The files that hold or assign its version, from the project's folder."""
    version_attribute: str = ""
    """The variable that holds its version, as `package.NAME`."""


def from_pyproject(document: Mapping[str, Any]) -> Layout:
    at = partial(declarations.at, document)
    packages = at("tool setuptools packages")
    hatch = ("tool hatch build", "tool hatch build targets wheel")
    folders, renamed = _package_folders(at("tool setuptools package-dir"))
    folders += lines_of(packages.get("find", {}).get("where")) if isinstance(packages, dict) else ()
    folders += (str(PurePosixPath(p).parent) for table in hatch for p in at(f"{table} packages"))
    folders += (source for table in hatch for source in at(f"{table} sources"))
    folders += (package.get("from", ".") for package in at("tool poetry packages"))
    keys = ("pdm build package-dir", "uv build-backend module-root", "maturin python-source")
    folders += (path for key in keys if isinstance(path := at(f"tool {key}"), str))
    commands, script_files = _poetry_scripts(at("tool poetry scripts"))
    tables = {
        **at("tool poetry plugins"),
        **at("project entry-points"),
        "console_scripts": {**commands, **at("tool flit scripts"), **at("project scripts")},
        "gui_scripts": at("project gui-scripts"),
    }
    entry_points = {
        group: [f"{name} = {target}" for name, target in table.items() if isinstance(target, str)]
        for group, table in tables.items()
    }
    backend = str(at("build-system build-backend"))
    compiles = at("tool setuptools ext-modules") or backend.startswith(_COMPILING_BACKENDS)
    return Layout(
        folders,
        entry_points,
        [*lines_of(at("tool setuptools script-files")), *script_files],
        [*renamed, _EXTENSIONS] if compiles else renamed,
        [
            *(lines_of(packages) if isinstance(packages, list) else ()),
            *(PurePosixPath(path).name for table in hatch for path in at(f"{table} packages")),
            *(name for key in _MODULE_KEYS for name in lines_of(at(f"tool {key}"))),
        ],
        [path for key in _VERSION_KEYS for path in lines_of(at(f"tool {key}"))],
        at("tool setuptools dynamic version attr") or "",
    )


def _poetry_scripts(table: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
    """Return the function of each command, and the files that are commands themselves."""
    commands, files = {}, []
    for name, script in table.items():
        if isinstance(script, str):
            commands[name] = script
        elif script.get("type") == "file":
            files += lines_of(script.get("reference"))
        else:
            commands[name] = script.get("reference") or script.get("callable")
    return commands, files


def from_setup_cfg(text: str) -> Layout:
    parser = declarations.parse_setup_cfg(text)

    def lines(section: str, key: str) -> list[str]:
        return lines_of(parser.get(section, key, fallback=""))

    pairs = (line.partition("=") for line in lines("options", "package_dir"))
    folders, renamed = _package_folders({name.strip(): path.strip() for name, _, path in pairs})
    section = "options.entry_points"
    groups = parser[section] if parser.has_section(section) else ()
    kind, _, place = parser.get("metadata", "version", fallback="").partition(":")
    return Layout(
        [*folders, *lines("options.packages.find", "where")],
        {group: lines(section, group) for group in groups},
        lines("options", "scripts"),
        renamed,
        lines("options", "packages") + lines("options", "py_modules"),
        [place.strip()] if kind == "file" else (),
        place.strip() if kind == "attr" else "",
    )


def from_setup_py(source: str) -> Layout:
    keys = ("package_dir", "entry_points", "scripts", "ext_modules")
    # With `setup(**options)`, the file sets a key that is no argument of the call.
    passed = (key for key in keys if re.search(rf"^[^#\n]*\b{key}['\"]?\]? *[=:]", source, re.M))
    found: dict[str, Any] = dict.fromkeys(
        passed if _UNPACKING.search(source) else (), setup_py.COMPUTED
    )
    found |= setup_py.arguments(source, *keys)
    lacking = [_EXTENSIONS] if found.pop("ext_modules", None) else []
    lacking += (f"its computed {key}" for key, value in found.items() if value is setup_py.COMPUTED)
    literal = {key: value for key, value in found.items() if value is not setup_py.COMPUTED}
    folders, renamed = _package_folders(literal.get("package_dir") or {})
    groups = literal.get("entry_points") or {}
    groups = sections_of(groups) if isinstance(groups, str) else groups
    entry_points = {group: lines_of(lines) for group, lines in groups.items() if group}
    listed = setup_py.arguments(source, "packages", "py_modules").values()
    modules = [name for names in listed if isinstance(names, list) for name in lines_of(names)]
    scripts = lines_of(literal.get("scripts"))
    return Layout(folders, entry_points, scripts, [*lacking, *renamed], modules)


def _package_folders(package_dir: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Return the folders for setuptools' `package_dir`, and the packages that no folder gives."""
    folders, renamed = [], []
    for package, path in package_dir.items():
        names, parts = tuple(filter(None, package.split("."))), PurePosixPath(path).parts
        above = len(parts) - len(names)
        if above >= 0 and parts[above:] == names:
            folders.append(str(PurePosixPath(*parts[:above])))
        else:
            renamed.append(f"the package {package}, whose folder has another name")
    return folders, renamed
