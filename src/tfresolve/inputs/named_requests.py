"""`[tool.tfresolve]` in `pyproject.toml`: the requests that a bare `tfresolve lock` makes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.inputs.projects import parse_toml
from tfresolve.inputs.text import label, line_of, read_text
from tfresolve.request import Spec

_TABLE = re.compile(r"^\s*\[tool\.tfresolve[\].]", re.MULTILINE)
_LISTS = {
    "channels": "--channel",
    "extra-index-urls": "--extra-index-url",
    "find-links": "--find-links",
    "overrides": "--override",
    "platforms": "--platform",
}
_TEXTS = (
    *("as-of", "compute-capability", "cuda", "cuda-from", "cudnn"),
    *("driver", "glibc", "gpu-model", "name", "python"),
)
_SWITCHES = {
    "gpu": {True: "--gpu", False: "--cpu"},
    "jupyter": {True: "--jupyter"},
    "no-avx": {True: "--no-avx"},
    "relax": {True: "--relax"},
}
_SPECS = ("dependencies", "conda", "files")


@dataclass(frozen=True)
class NamedRequest:
    name: str
    arguments: tuple[str, ...]
    """Its options as `lock` would be given them, so that they are checked in one place."""
    pip: tuple[Spec, ...]
    conda: tuple[Spec, ...]
    files: tuple[Path, ...]


def read(path: Path) -> list[NamedRequest]:
    """Empty for a file that has no such table."""
    text = read_text(path) if path.is_file() else ""
    if not _TABLE.search(text):
        return []
    shared = dict(parse_toml(path, text)["tool"]["tfresolve"])
    locks = shared.pop("locks", {"": {}})
    if not isinstance(locks, dict) or not all(isinstance(t, dict) for t in locks.values()):
        raise InputError(
            f"{label(path)}: `locks` should hold a table for each lock", hint=_example()
        )
    return [
        _request({"name": name, **shared, **table}, path, text) for name, table in locks.items()
    ]


def _request(table: dict[str, Any], path: Path, text: str) -> NamedRequest:
    arguments = []
    for key, value in table.items():
        is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
        if key in _LISTS and is_list:
            arguments += [f"{_LISTS[key]}={item}" for item in value]
        elif key in _TEXTS and isinstance(value, str):
            arguments.append(f"--{key}={value}")
        elif key in _SWITCHES and isinstance(value, bool):
            arguments += filter(None, [_SWITCHES[key].get(value)])
        elif not (key in _SPECS and is_list):
            raise _bad_key(key, line_of(path, text, rf"^\s*{re.escape(key)}\s*="))
    pip, conda = (
        tuple(
            Spec(item, line_of(path, text, rf"[\"']{re.escape(item)}[\"']"))
            for item in table.get(key, ())
        )
        for key in _SPECS[:2]
    )
    files = [path.parent / name for name in table.get("files", ())]
    return NamedRequest(table["name"], tuple(arguments), pip, conda, tuple(files or [path]))


def _bad_key(key: str, origin: str) -> InputError:
    if key in _TEXTS:
        return InputError(f"{origin}: `{key}` should be text", hint='put it in quotes: "3.10"')
    if key in _SWITCHES:
        return InputError(f"{origin}: `{key}` should be true or false", hint="write it so")
    if key in _LISTS or key in _SPECS:
        return InputError(
            f"{origin}: `{key}` should be a list of texts", hint='write it as ["..."]'
        )
    keys = ", ".join(sorted([*_LISTS, *_TEXTS, *_SWITCHES, *_SPECS]))
    return InputError(f"{origin}: [tool.tfresolve] has no key `{key}`", hint=f"choose from {keys}")


def _example() -> str:
    return "write [tool.tfresolve.locks.NAME]"
