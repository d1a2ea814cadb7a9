"""Edit `tfresolve.toml`, or `[tool.tfresolve]`, keeping its comments and its order."""

from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import Array

from tfresolve.inputs import edits
from tfresolve.inputs.config import EXTRA_KEYS
from tfresolve.inputs.editors import lock_tables, toml
from tfresolve.inputs.editors.toml_rows import Row, rows_of
from tfresolve.inputs.edits import IsOld, ListedSpec
from tfresolve.inputs.files import InputFile
from tfresolve.lock.model import Lock
from tfresolve.model.specs import Spec

_KEY_OF_MANAGER = {"pip": "dependencies", "conda": "conda"}
_LIMITS = ("constraints", "overrides")


@dataclass(frozen=True)
class Editor:
    for_all_locks: bool

    def with_entry(self, file: InputFile, new: ListedSpec, lock: Lock) -> InputFile | None:
        """If the entry gives versions, it also replaces the package's constraints and overrides."""
        request = _Request(file, lock, self.for_all_locks)
        for manager, key in _KEY_OF_MANAGER.items():
            request.replace(key, new.replaces, new if new.manager == manager else None)
        for key in _LIMITS if new.has_versions else ():
            request.replace(key, lambda entry: entry.package == new.package)
        return request.edited()

    def without(self, file: InputFile, is_old: IsOld, lock: Lock) -> InputFile:
        """Constraints and overrides go too."""
        request = _Request(file, lock, self.for_all_locks)
        before = request.edited().text
        for key in (*_KEY_OF_MANAGER.values(), *_LIMITS):
            request.replace(key, is_old)
        return file if (edited := request.edited()).text == before else edited


def with_gpu(file: InputFile, lock: Lock) -> InputFile:
    request = _Request(file, lock)
    request.own["gpu"] = True
    return request.edited()


def with_name(file: InputFile, key: str, name: str, lock: Lock) -> InputFile:
    """Add a name to a list such as `groups`."""
    request = _Request(file, lock)
    request.array_to_edit(key).append(name)
    return request.edited()


def packages_in(file: InputFile, lock: Lock) -> Collection[str]:
    """Return the canonical name of each package that `without` can take out."""
    request, keys = _Request(file, lock), (*_KEY_OF_MANAGER.values(), *_LIMITS)
    return {entry.package for key in keys for entry in request.entries(key)}


class _Request:
    """The entries that make one lock: those at the top level, and those of its own table."""

    def __init__(self, file: InputFile, lock: Lock, for_all_locks: bool = False) -> None:
        self._file, self._lock, self._is_for_all = file, lock, for_all_locks
        self._document = self._shared = toml.parse(file)
        if not file.is_request_file:
            self._shared = toml.table_at(self._document, "tool", "tfresolve")
        self._tables = lock_tables.tables_in(self._shared) or {lock.name: self._shared}
        self._name = lock.name if lock.name in self._tables else next(iter(self._tables))
        self.own: Any = self._tables[self._name]

    def entries(self, key: str) -> list[ListedSpec]:
        if key not in EXTRA_KEYS:
            return self._listed(key, self.own.get(key, self._shared.get(key, ())))
        return self._listed(key, (row.text for row in self._rows(key)))

    def replace(self, key: str, is_old: IsOld, new: ListedSpec | None = None) -> None:
        if self._is_for_all or len(self._tables) == 1:
            self._replace_for_all(key, is_old, new)
        elif not new and not any(map(is_old, self.entries(key))):
            return
        elif key in self.own or key not in EXTRA_KEYS:
            self._replace_in(self.array_to_edit(key), key, is_old, new)
            self._drop_extra(self.own, key, is_old)
        else:
            pairs = zip(self._rows(key), self.entries(key), strict=True)
            rows = [row for row, entry in pairs if not is_old(entry)]
            rows += [Row(new.as_written)] if new else []
            lock_tables.put_rows(self._shared, key, {self._name: rows})

    def _replace_for_all(self, key: str, is_old: IsOld, new: ListedSpec | None) -> None:
        holders = [table for table in self._tables.values() if key in table]
        if len(holders) < len(self._tables):
            holders.append(self._shared)
        for table in holders:
            if new and key not in table:
                table[key] = tomlkit.array().multiline(True)
            if key in table:
                self._replace_in(table[key], key, is_old, new)
        for table in self._tables.values():
            self._drop_extra(table, key, is_old)

    def _drop_extra(self, table: Any, key: str, is_old: IsOld) -> None:
        if array := table.get(EXTRA_KEYS.get(key, "")):
            self._replace_in(array, key, is_old, None)
            if not rows_of(array):
                del table[EXTRA_KEYS[key]]

    def _replace_in(self, array: Array, key: str, is_old: IsOld, new: ListedSpec | None) -> None:
        toml.replace_in(array, dict(enumerate(self._listed(key, array))), is_old, new)

    def _rows(self, key: str) -> list[Row]:
        return lock_tables.rows_for(self._shared, self.own, key)

    def _listed(self, key: str, texts: Iterable[object]) -> list[ListedSpec]:
        manager = "conda" if key == "conda" else "pip"
        return [edits.entry_of(Spec(str(text)), manager, self._lock) for text in texts]

    def edited(self) -> InputFile:
        return toml.as_file(self._document, self._file)

    def array_to_edit(self, key: str) -> Array:
        """Return a list of this lock. One that other locks share is first copied to its table."""
        table = self.own
        if key not in self.own:
            if key not in self._shared:
                self.own[key] = tomlkit.array().multiline(True)
            elif len(self._tables) > 1:
                self.own[key] = deepcopy(self._shared[key])
            else:
                table = self._shared
        array: Array = table[key]
        return array
