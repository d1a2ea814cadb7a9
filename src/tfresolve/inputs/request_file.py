"""Edit `tfresolve.toml` for `add` and `remove`, keeping its comments and its order."""

from collections.abc import Callable, Collection
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import tomlkit
from tomlkit.items import Array

from tfresolve.errors import InputError
from tfresolve.inputs import edits
from tfresolve.inputs.edits import Entry
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import conda_spec
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options
from tfresolve.model.specs import Spec
from tfresolve.model.urls import recordable

_KEY_OF_MANAGER = {"pip": "dependencies", "conda": "conda"}
_LIMITS = ("constraints", "overrides")


def with_added(file: InputFile, new: Options, lock: Lock) -> InputFile:
    """Return the file with these specs, each in place of one for the same package and marker.

    A spec that gives versions also replaces the package's constraints and overrides.
    """
    request = _Request(file, lock)
    added = list(edits.entries_of(new, lock))
    slots = {entry.slot for entry in added}
    for manager, key in _KEY_OF_MANAGER.items():
        own = [entry for entry in added if entry.manager == manager]
        request.replace(key, lambda entry: entry.slot in slots, own)
    limited = {entry.package for entry in added if entry.has_versions}
    for key in _LIMITS:
        request.replace(key, lambda entry: entry.package in limited)
    return request.edited()


def without(file: InputFile, packages: Collection[str], lock: Lock) -> InputFile:
    """Return the file with no requirement, constraint or override for these packages."""
    request = _Request(file, lock)
    for key in (*_KEY_OF_MANAGER.values(), *_LIMITS):
        request.replace(key, lambda entry: entry.package in packages)
    return request.edited()


def with_gpu(file: InputFile, lock: Lock) -> InputFile:
    request = _Request(file, lock)
    request.own["gpu"] = True
    return request.edited()


def packages_in(file: InputFile, lock: Lock) -> set[str]:
    """Return the canonical name of each package that `without` can take out."""
    request, keys = _Request(file, lock), (*_KEY_OF_MANAGER.values(), *_LIMITS)
    return {entry.package for key in keys for entry in request.entries(key)}


def text_to_save(file: InputFile) -> str:
    """Return an edited file's text, with the line ends that it has on disk."""
    if "\N{REPLACEMENT CHARACTER}" in file.text:
        raise InputError(
            f"{file.label} isn't UTF-8, so editing it would damage its comments",
            hint="save it as UTF-8",
        )
    is_crlf = b"\r\n" in file.location.read_bytes()
    return file.text.replace("\n", "\r\n") if is_crlf else file.text


class _Request:
    """The entries that make one lock: those of its own table, and else those at the top level."""

    def __init__(self, file: InputFile, lock: Lock) -> None:
        self._file, self._lock = file, lock
        self._shared: Any = tomlkit.parse(file.text if file.text[-1:] == "\n" else f"{file.text}\n")
        tables = self._shared.get("locks", {})
        self._has_other_locks = len(tables) > 1
        named = (table for name, table in tables.items() if table.get("name", name) == lock.name)
        self.own: Any = next(named, next(iter(tables.values()), self._shared))

    def entries(self, key: str) -> list[Entry]:
        specs = tuple(Spec(str(text)) for text in self.own.get(key, self._shared.get(key, ())))
        options = Options(conda=specs) if key == "conda" else Options(pip=specs)
        return list(edits.entries_of(options, self._lock))

    def replace(
        self, key: str, is_old: Callable[[Entry], bool], new: Collection[Entry] = ()
    ) -> None:
        """Take entries out of a list. A new one gets the line of an old one for its package."""
        old = [(line, entry) for line, entry in enumerate(self.entries(key)) if is_old(entry)]
        if not old and not new:
            return
        array = self._array_to_edit(key)
        for entry in new:
            text = _as_written(entry)
            if same := next((pair for pair in old if pair[1].slot == entry.slot), None):
                old.remove(same)
                array[same[0]] = text
            else:
                array.append(text)
        for line, _ in reversed(old):
            del array[line]

    def edited(self) -> InputFile:
        file = replace(self._file, unsaved=tomlkit.dumps(self._shared))
        # In a list whose lines start with commas, tomlkit may move an entry into a comment.
        with suppress(InputError):
            if file.as_toml() == self._shared.unwrap():
                return file
        raise InputError(
            f"{file.label} has a list whose layout can't be kept",
            hint="give each entry a line that ends in a comma, or edit the file and lock again",
        )

    def _array_to_edit(self, key: str) -> Array:
        """Return a list of this lock. One that other locks share is first copied to its table."""
        table = self.own
        if key not in self.own:
            if key not in self._shared:
                self.own[key] = tomlkit.array().multiline(True)
            elif self._has_other_locks:
                self.own[key] = deepcopy(self._shared[key])
            else:
                table = self._shared
        array: Array = table[key]
        return array


def _as_written(entry: Entry) -> str:
    """Return a spec's text without credentials, since the file is meant to be committed."""
    text = entry.spec.text
    return conda_spec(text).text if entry.manager == "conda" else recordable(text)
