"""Combine the command line with `tfresolve.toml` or `[tool.tfresolve]`, one table for each lock."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, cast

from tfresolve.errors import InputError
from tfresolve.inputs import options, values
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import check_readable
from tfresolve.inputs.trust import Trust
from tfresolve.knowledge import aliases
from tfresolve.model.request import Options
from tfresolve.model.specs import Spec

_TABLE = re.compile(r"^[ \t]*\[tool\.tfresolve[\].]", re.MULTILINE)
_KINDS = {option.key: option.kind for option in options.OPTIONS}
_KINDS |= {"dependencies": "list", "constraints": "list"}
REQUEST_KEYS = frozenset(_KINDS)
EXTRA_KEYS = {key: f"extra-{key}" for key in ("dependencies", "conda", "constraints")}
"""In a lock's table, these add to the shared lists, and replace entries for the same package."""
_NAME = re.compile(r"(?:.*::)?\s*(\w[\w.-]*)\s*(?:[\[(<>=!~@;\s]|$)")
_READ_APART = ("dependencies", "constraints", "conda", "files")


@dataclass(frozen=True)
class LockConfig:
    """All that says how to make one lock, before its input files are read."""

    root: Path
    typed: Options
    """The options as they were given, which lead to this configuration again."""
    options: Options
    """The same, with the table's values where no option was given."""
    from_table: Mapping[str, Any] = field(default_factory=dict)
    """Those values, by field."""
    constraints: tuple[Spec, ...] = ()
    """The table's limits on packages that it doesn't ask for."""
    edited: Sequence[InputFile] = ()
    """Files with changes that aren't saved yet."""
    trust: Trust | None = field(default=None, compare=False)
    """With None, the files are the user's own."""

    @property
    def files(self) -> list[InputFile]:
        return [InputFile(self.root, Path(name)) for name in self.options.files]

    @property
    def request_file(self) -> InputFile | None:
        return request_file_of(self.typed, self.root)


class NoSuchLock(InputError):
    """A file has tables for locks, and none of that name."""


def has_table(file: InputFile) -> bool:
    return file.location.is_file() and (file.is_request_file or bool(_TABLE.search(file.text)))


def request_file_of(typed: Options, root: Path) -> InputFile | None:
    """Return the `tfresolve.toml` that these options name, if they name one."""
    files = (InputFile(root, Path(name)) for name in typed.files)
    return next((file for file in files if file.is_request_file), None)


def configs_of(typed: Options, root: Path, edited: Sequence[InputFile] = ()) -> list[LockConfig]:
    """Return one for each lock that the first file names, unless the options pick one of them."""
    if typed.files:
        first = InputFile(root, Path(typed.files[0])).as_edited(edited)
        own = request_file_of(typed, root)
        if own and own.path != first.path:
            raise InputError(f"{own.label} must be the first input file", hint="give its -f first")
        if own or (not typed.pip and has_table(first)):
            return configs_in(first, typed)
    return [LockConfig(root, typed, typed)]


def configs_in(file: InputFile, typed: Options) -> list[LockConfig]:
    """Like `configs_of`, for a file that is known to have tables."""
    tables = _tables(file)
    chosen = [table for table in tables if typed.name in ("", table["name"]) or len(tables) == 1]
    if not chosen:
        names = ", ".join(table["name"] for table in tables)
        raise NoSuchLock(f"{file.label} has no lock {typed.name}", hint=f"choose from {names}")
    return [_merged(typed, table, file) for table in chosen]


def config_called(
    name: str, typed: Options, root: Path, edited: Sequence[InputFile] = ()
) -> LockConfig:
    """Return the configuration of an existing lock, though more tables may have joined its own.

    The `edited` files are read in place of those on disk.
    """
    configs = configs_of(typed, root, edited)
    if len(configs) > 1:
        configs = configs_of(replace(typed, name=name), root, edited)
    return replace(configs[0], edited=edited)


def digests_in(file: InputFile, name: str) -> dict[str, str]:
    """Return `[revive.read]`: the files that a lock's request was made from, with their digests."""
    record = file.as_toml().get("revive", {})
    match record:
        case {"locks": dict(records)}:
            record = records.get(name, {})
    match record:
        case dict(table) if isinstance(read := table.get("read", {}), dict):
            return read
    raise InputError(
        f"{file.label}: `revive` and `revive.read` should be tables",
        hint="delete them, and run `tfresolve revive`",
    )


def lock_names(file: InputFile) -> list[str]:
    """Return the names of the locks that a file has tables for."""
    return [table["name"] for table in (_tables(file) if has_table(file) else []) if table["name"]]


def slot_of(entry: str) -> str:
    """Return what two entries of a list share if one replaces the other: package and marker."""
    if not (name := _NAME.match(entry)):
        return entry  # A bare URL or path.
    return aliases.canonical(name[1]) + re.sub(r"[\s\"']", "", "".join(entry.partition(";")[1:]))


def _tables(file: InputFile) -> list[dict[str, Any]]:
    document = file.as_toml()
    shared = dict(document if file.is_request_file else document["tool"]["tfresolve"])
    if file.is_request_file:
        shared.pop("revive", None)  # How the request came about, which is no part of it.
    shared.pop("tasks", None)
    locks = shared.pop("locks", {"": {}})
    entries = list(locks.values()) if isinstance(locks, dict) else []
    if not entries or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(
            f"{file.label}: `locks` should hold a table for each lock",
            hint=f"write [{'' if file.is_request_file else 'tool.tfresolve.'}locks.NAME]",
        )
    tables = [{"name": name, **shared, **table} for name, table in locks.items()]
    for table in tables:
        if type(table.get("as-of")) is datetime.date:  # TOML reads a day with no quotes as a date.
            table["as-of"] = table["as-of"].isoformat()
    kinds = _KINDS | {key: "list" for key in EXTRA_KEYS.values() if key not in shared}
    title = "a request" if file.is_request_file else "[tool.tfresolve]"
    for key, value in (entry for table in tables for entry in table.items()):
        if fault := _fault(key, kinds.get(key), value, title):
            origin = file.origin_of(rf"^\s*{re.escape(key)}\s*=")
            raise InputError(f"{origin}: {fault[0]}", hint=fault[1])
        for text in map(str, value if isinstance(value, list) else [value]):
            if not text.isascii():
                check_readable(text, file.origin_of("", word=text))
    return list(map(_with_extra_entries, tables))


def _with_extra_entries(table: dict[str, Any]) -> dict[str, Any]:
    for key, extra_key in EXTRA_KEYS.items():
        extra = table.pop(extra_key, [])
        replaced = set(map(slot_of, extra))
        if extra:
            table[key] = [*(e for e in table.get(key, ()) if slot_of(e) not in replaced), *extra]
    return table


def _fault(key: str, kind: str | None, value: object, table: str) -> tuple[str, str] | None:
    """Return what is wrong with an entry, and the hint."""
    match kind, value:
        case None, _ if key in EXTRA_KEYS.values():
            return f"`{key}` is for one lock", "move it into that lock's table, [locks.NAME]"
        case None, _:
            return (
                f"{table} has no key `{key}`",
                f"choose from {', '.join(sorted(_KINDS))}",
            )
        case ("text", str()) | ("switch", bool()):
            return None
        case "list", list(items) if all(isinstance(item, str) for item in items):
            return None
        case "text", _:
            return f"`{key}` should be text", 'put it in quotes: "3.10"'
        case "switch", _:
            return f"`{key}` should be true or false", "write it so"
    return f"`{key}` should be a list of texts", 'write it as ["..."]'


def _merged(typed: Options, table: dict[str, Any], file: InputFile) -> LockConfig:
    header = rf"^[ \t]*\[(tool\.tfresolve\.)?locks\.[\"']?{re.escape(table['name'])}[\"']?\]"

    def specs(key: str) -> tuple[Spec, ...]:
        patterns = ((t, rf"[\"']{re.escape(t)}[\"'](?!\s*=)") for t in table.get(key, ()))
        return tuple(Spec(text, file.origin_of(pattern, header)) for text, pattern in patterns)

    given = {key.replace("-", "_"): v for key, v in table.items() if key not in _READ_APART}
    listed = options.from_keywords(cast(options.Keywords, given))
    used = {
        f.name: getattr(listed, f.name)
        for f in fields(Options)
        if getattr(typed, f.name) == f.default != getattr(listed, f.name)
    }
    used["hardware"] = typed.hardware.with_defaults(listed.hardware)
    own_files = [file.beside(name).path.as_posix() for name in table.get("files", ())]
    merged = replace(
        replace(typed, **used),
        pip=(*specs("dependencies"), *typed.pip),
        conda=(*specs("conda"), *typed.conda),
        files=(*(own_files or typed.files[:1]), *typed.files[1:]),
    )
    values.check_device(merged)
    return LockConfig(
        file.root, replace(typed, name=merged.name), merged, used, specs("constraints")
    )
