"""One lock to make: the flags, with what a table in `pyproject.toml` adds to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, cast

from tfresolve.errors import InputError
from tfresolve.inputs import options
from tfresolve.inputs.text import label, line_of, parse_toml, read_text
from tfresolve.model.request import NO_FLAGS, Request, Spec

_TABLE = re.compile(r"^\s*\[tool\.tfresolve[\].]", re.MULTILINE)
_LISTS = ("channels", "extra-index-urls", "find-links", "overrides", "platforms")
_TEXTS = (
    *("as-of", "compute-capability", "cuda", "cuda-from", "cudnn"),
    *("driver", "glibc", "gpu-model", "name", "python"),
)
_SWITCHES = ("gpu", "jupyter", "no-avx", "relax")
_SPECS = ("dependencies", "conda", "files")


@dataclass(frozen=True)
class Job:
    typed: Request
    """The flags as they were given, which lead to this job again."""
    flags: Request
    """With the table's values where no flag was given."""
    table: Mapping[str, Any] = field(default_factory=dict)
    """Those values."""


class NoSuchLock(InputError):
    """`pyproject.toml` has tables for locks, and none of that name."""


def has_table(path: Path) -> bool:
    return path.is_file() and bool(_TABLE.search(read_text(path)))


def jobs_of(typed: Request) -> list[Job]:
    """Several if the first file has `[tool.tfresolve.locks]` and the flags name none of them."""
    if typed.pip or not typed.files or not has_table(path := Path(typed.files[0])):
        return [Job(typed, typed)]
    text = read_text(path)
    tables = _tables(path, text)
    chosen = [table for table in tables if typed.name in ("", table["name"]) or len(tables) == 1]
    if not chosen:
        names = ", ".join(table["name"] for table in tables)
        raise NoSuchLock(f"{label(path)} has no lock {typed.name}", hint=f"choose from {names}")
    return [_job(typed, table, path, text) for table in chosen]


def job_called(typed: Request, name: str) -> Job:
    """That of a lock which exists, though more tables may have joined its own."""
    first, *others = jobs_of(typed)
    return jobs_of(replace(typed, name=name))[0] if others else first


def lock_names(path: Path) -> list[str]:
    """Those that the file has tables for."""
    tables = _tables(path, read_text(path)) if has_table(path) else []
    return [table["name"] for table in tables if table["name"]]


def _tables(path: Path, text: str) -> list[dict[str, Any]]:
    shared = dict(parse_toml(path, text)["tool"]["tfresolve"])
    locks = shared.pop("locks", {"": {}})
    if not isinstance(locks, dict) or not all(isinstance(t, dict) for t in locks.values()):
        raise InputError(
            f"{label(path)}: `locks` should hold a table for each lock",
            hint="write [tool.tfresolve.locks.NAME]",
        )
    tables = [{"name": name, **shared, **table} for name, table in locks.items()]
    for key, value in (entry for table in tables for entry in table.items()):
        if fault := _fault(key, value):
            origin = line_of(path, text, rf"^\s*{re.escape(key)}\s*=")
            raise InputError(f"{origin}: {fault[0]}", hint=fault[1])
    return tables


def _fault(key: str, value: object) -> tuple[str, str] | None:
    """What is wrong with an entry, and the hint."""
    if key in _TEXTS:
        sound = isinstance(value, str)
        return None if sound else (f"`{key}` should be text", 'put it in quotes: "3.10"')
    if key in _SWITCHES:
        sound = isinstance(value, bool)
        return None if sound else (f"`{key}` should be true or false", "write it so")
    if key in _LISTS or key in _SPECS:
        sound = isinstance(value, list) and all(isinstance(item, str) for item in value)
        return None if sound else (f"`{key}` should be a list of texts", 'write it as ["..."]')
    keys = ", ".join(sorted([*_LISTS, *_TEXTS, *_SWITCHES, *_SPECS]))
    return f"[tool.tfresolve] has no key `{key}`", f"choose from {keys}"


def _quoted(text: str) -> str:
    return rf"[\"']{re.escape(text)}[\"']"


def _job(typed: Request, table: dict[str, Any], path: Path, text: str) -> Job:
    header = rf"^\s*\[tool\.tfresolve\.locks\.[\"']?{re.escape(table['name'])}[\"']?\]"

    def specs(key: str) -> tuple[Spec, ...]:
        lines = table.get(key, ())
        return tuple(Spec(s, line_of(path, text, _quoted(s), header)) for s in lines)

    given = {key.replace("-", "_"): value for key, value in table.items() if key not in _SPECS}
    listed = options.flags((), cast(options.Options, given))
    usable = {
        f.name: getattr(listed, f.name)
        for f in fields(Request)
        if getattr(typed, f.name) == getattr(NO_FLAGS, f.name) != getattr(listed, f.name)
    }
    usable["hardware"] = typed.hardware.over(listed.hardware)
    own_files = [(path.parent / name).as_posix() for name in table.get("files", ())]
    flags = replace(
        replace(typed, **usable),
        pip=specs("dependencies"),
        conda=(*specs("conda"), *typed.conda),
        files=(*(own_files or typed.files[:1]), *typed.files[1:]),
    )
    options.check_device(flags)
    return Job(replace(typed, name=flags.name), flags, usable)
