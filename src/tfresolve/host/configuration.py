"""Reads the settings that the user already has for pip and conda."""

import configparser
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.files import is_file  # `Path.is_file` raises for a folder that only root may enter.
from tfresolve.parsers.text import read_text

_HINT = "correct it, or pass --no-config"
_PIP_ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}
_CONDA_ALIASES = {"verify_ssl": "ssl_verify", "envs_path": "envs_dirs"}
_CONDA_SHAPES: dict[str, type] = {
    **dict.fromkeys(("channel_alias", "ssl_verify"), str),
    **dict.fromkeys(("custom_channels", "mirrored_channels", "proxy_servers"), dict),
    **dict.fromkeys(("default_channels", "envs_dirs"), list),
}
_FINAL_KEY = re.compile(r"^(\w+):.*#!final\b", re.MULTILINE)


@dataclass(frozen=True)
class Setting:
    value: Any
    origin: str


def values(settings: Mapping[str, Setting]) -> dict[str, Any]:
    """Return the settings' values without their origins."""
    return {name: setting.value for name, setting in settings.items()}


def pip_settings() -> dict[str, Setting]:
    """Return pip's settings by option name. Variables override [install], and that [global]."""
    sections: dict[str, dict[str, Setting]] = {"global": {}, "install": {}}
    for path in filter(is_file, _pip_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(path))
        except configparser.Error as error:
            details = str(error).splitlines()[:1]
            raise InputError(f"can't read pip's {path}", details=details, hint=_HINT) from None
        for name in filter(parser.has_section, sections):
            entries = parser[name].items()
            sections[name] |= {_pip_option(k): Setting(v, str(path)) for k, v in entries if v}
    variables = {
        _pip_option(name[4:]): Setting(value, name)
        for name, value in os.environ.items()
        if name.startswith("PIP_") and value
    }
    return sections["global"] | sections["install"] | variables


def _pip_option(name: str) -> str:
    """Return the usual name of an option, so that its spellings override each other."""
    name = name.lower().replace("_", "-").removeprefix("--")
    return _PIP_ALIASES.get(name, name)


def misplaced_pip_files() -> list[Path]:
    """Return the pip settings files that lie where guides suggest, but pip never looks."""
    home = Path.home()
    local = Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local")
    folders = (local / "pip", home, home / "pip", home / ".pip", home / ".config/pip")
    names = ("pip.ini", "pip.conf", "pip.ini.txt")
    found = {folder / name for folder in folders for name in names if is_file(folder / name)}
    return sorted(found - set(_pip_files()))


def _pip_files() -> Iterator[Path]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return
    home, variables = Path.home(), os.environ
    if sys.platform == "win32":
        name, legacy = "pip.ini", home / "pip"
        shared = [Path(variables.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
        user = [Path(variables.get("APPDATA", home), "pip")]
    else:
        name, legacy = "pip.conf", home / ".pip"
        folders = (variables.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
        shared = [*(Path(folder, "pip") for folder in folders), Path("/etc")]
        user = [Path(variables.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
        if sys.platform == "darwin":
            shared.append(Path("/Library/Application Support/pip"))
            user.append(home / "Library/Application Support/pip")
    # pip skips the user's own files when PIP_CONFIG_FILE names one that exists.
    own = [] if named and is_file(Path(named)) else [legacy, *user]
    yield from (folder / name for folder in (*shared, *own, Path(sys.prefix)))
    if named:
        yield Path(named)


def condarc() -> dict[str, Setting]:
    """Return conda's settings for channels, the network and environments.

    As in conda, a later source wins unless a key is marked `#!final`, and maps and lists merge.
    """
    merged: dict[str, Setting] = {}
    final: set[str] = set()
    for origin, content, marked in (*map(_read_condarc, _condarc_files()), *_conda_variables()):
        for written, value in content.items():
            key = _CONDA_ALIASES.get(written, written)
            if key not in final and isinstance(value, _CONDA_SHAPES.get(key, ())):
                merged[key] = _merged(merged.get(key), Setting(_expanded(value), origin))
        final |= {_CONDA_ALIASES.get(key, key) for key in marked}
    return merged


def conda_root() -> Path | None:
    """Return the folder of the conda that the user's shell has set up."""
    if root := os.environ.get("CONDA_ROOT"):
        return Path(root)
    return next(iter(Path(os.environ.get("CONDA_EXE", "")).parents[1:2]), None)


def _condarc_files() -> list[Path]:
    """Return the files on conda's SEARCH_PATH, from conda/base/constants.py, the weakest first."""

    def within(*folders: Path | str | None) -> Iterator[Path]:
        names = (".condarc", "condarc", "condarc.d")
        return (Path(folder, name) for folder in folders if folder for name in names)

    home, variables = Path.home(), os.environ
    shared = ["C:/ProgramData/conda"] if os.name == "nt" else ["/etc/conda", "/var/lib/conda"]
    configured = [Path(folder, "conda") for folder in [variables.get("XDG_CONFIG_HOME")] if folder]
    places = [
        *within(*shared, conda_root(), *configured, home / ".config/conda", home / ".conda"),
        *(home / ".condarc", *within(variables.get("CONDA_PREFIX"))),
        *(Path(named).expanduser() for named in [variables.get("CONDARC")] if named),
    ]
    files = (
        sorted([*place.glob("*.yml"), *place.glob("*.yaml")]) if os.path.isdir(place) else [place]  # noqa: PTH112
        for place in places
    )
    return [file for group in files for file in group if is_file(file)]


def _read_condarc(path: Path) -> tuple[str, dict[str, Any], list[str]]:
    """Return a file's name, its settings, and the keys that it marks as final."""
    import yaml  # Slow to import, and most machines have no such file.

    text = read_text(path)
    try:
        return str(path), {**(yaml.load(text, yaml.BaseLoader) or {})}, _FINAL_KEY.findall(text)
    except (yaml.YAMLError, TypeError, RecursionError):
        raise InputError(f"conda's {path} isn't valid YAML", hint=_HINT) from None


def _conda_variables() -> Iterator[tuple[str, dict[str, Any], list[str]]]:
    for key in ("channel_alias", "verify_ssl", "ssl_verify", "default_channels"):
        if value := os.environ.get(name := f"CONDA_{key.upper()}"):
            yield name, {key: value.split(",") if _CONDA_SHAPES.get(key) is list else value}, []


def _merged(earlier: Setting | None, later: Setting) -> Setting:
    if earlier is None or isinstance(later.value, str):
        return later
    is_map = isinstance(later.value, dict)
    value = earlier.value | later.value if is_map else [*later.value, *earlier.value]
    origin = later.origin if later.origin == earlier.origin else f"{later.origin}, {earlier.origin}"
    return Setting(value, origin)


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    return list(map(_expanded, value)) if isinstance(value, list) else os.path.expandvars(value)
