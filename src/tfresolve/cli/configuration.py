"""The settings that users already have for pip and conda."""

import configparser
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from tfresolve.errors import InputError
from tfresolve.inputs.text import read_text

_IGNORE = "correct it, or pass --no-config"


def pip_settings() -> dict[str, str]:
    """By pip's option names. Later wins: each file in turn, [install] over [global], variables."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        if path.is_file():
            try:
                parser.read_string(read_text(path))
            except configparser.Error as error:
                details = str(error).splitlines()[:1]
                raise InputError(
                    f"can't read pip's {path}", details=details, hint=_IGNORE
                ) from None
    sections = [parser[name] for name in ("global", "install") if parser.has_section(name)]
    variables = {k[4:].lower(): v for k, v in os.environ.items() if k.startswith("PIP_")}
    return {
        key.replace("_", "-"): value
        for source in (*sections, variables)
        for key, value in source.items()
        if value
    }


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


def condarc() -> dict[str, Any]:
    """The keys that say where channels and environments are. Later files win."""
    home = Path.home()
    files = [Path("/etc/conda/.condarc"), home / ".config/conda/.condarc", home / ".conda/.condarc"]
    files += [home / ".condarc", *map(Path, filter(None, [os.environ.get("CONDARC")]))]
    shapes = {
        "channel_alias": str,
        "custom_channels": dict,
        "default_channels": list,
        "envs_dirs": list,
    }
    merged: dict[str, Any] = {}
    for path in filter(Path.is_file, files):
        try:
            content = yaml.load(read_text(path), yaml.BaseLoader) or {}
            merged |= {k: v for k, v in content.items() if isinstance(v, shapes.get(k, ()))}
        except (yaml.YAMLError, AttributeError):
            raise InputError(f"conda's {path} isn't valid YAML", hint=_IGNORE) from None
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        merged["channel_alias"] = alias
    return merged
