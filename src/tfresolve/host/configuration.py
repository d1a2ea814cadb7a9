"""Reads the settings that the user already has for pip and conda."""

import configparser
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.parsers.text import read_text

_HINT = "correct it, or pass --no-config"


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
    for path in filter(Path.is_file, _pip_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(path))
        except configparser.Error as error:
            details = str(error).splitlines()[:1]
            raise InputError(f"can't read pip's {path}", details=details, hint=_HINT) from None
        for name in filter(parser.has_section, sections):
            entries = parser[name].items()
            sections[name] |= {k.replace("_", "-"): Setting(v, str(path)) for k, v in entries if v}
    variables = {
        name[4:].lower().replace("_", "-"): Setting(value, name)
        for name, value in os.environ.items()
        if name.startswith("PIP_") and value
    }
    return sections["global"] | sections["install"] | variables


def misplaced_pip_files() -> list[Path]:
    """Return the pip settings files that lie where guides suggest, but pip never looks."""
    home = Path.home()
    local = Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local")
    folders = (local / "pip", home, home / "pip", home / ".pip", home / ".config/pip")
    names = ("pip.ini", "pip.conf", "pip.ini.txt")
    found = {folder / name for folder in folders for name in names if (folder / name).is_file()}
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
    own = [] if named and Path(named).is_file() else [legacy, *user]
    yield from (folder / name for folder in (*shared, *own, Path(sys.prefix)))
    if named:
        yield Path(named)


def condarc() -> dict[str, Setting]:
    """Return conda's settings for channels, the network and environments. Later files win."""
    home = Path.home()
    files = [Path("/etc/conda/.condarc"), home / ".config/conda/.condarc", home / ".conda/.condarc"]
    files += [home / ".condarc", *map(Path, filter(None, [os.environ.get("CONDARC")]))]
    shapes: dict[str, type] = {"channel_alias": str, "ssl_verify": str}
    shapes |= dict.fromkeys(("custom_channels", "mirrored_channels", "proxy_servers"), dict)
    shapes |= dict.fromkeys(("default_channels", "envs_dirs"), list)
    merged: dict[str, Setting] = {}
    for path in filter(Path.is_file, files):
        import yaml  # Slow to import, and most machines have no such file.

        try:
            content = yaml.load(read_text(path), yaml.BaseLoader) or {}
            merged |= {
                k: Setting(v, str(path))
                for k, v in content.items()
                if isinstance(v, shapes.get(k, ()))
            }
        except (yaml.YAMLError, AttributeError):
            raise InputError(f"conda's {path} isn't valid YAML", hint=_HINT) from None
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        merged["channel_alias"] = Setting(alias, "CONDA_CHANNEL_ALIAS")
    return merged
