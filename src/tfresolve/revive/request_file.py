"""Write `tfresolve.toml`, and tell the user's lines in it from those that `revive` inferred."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import tomlkit

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.revive.draft import Entry

_LISTS = ("dependencies", "conda", "constraints")
_HEADING = """\
# The request that `tfresolve revive` worked out. `tfresolve lock` locks it again.
# A line that you add or change is kept when `revive` runs again.
"""
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Setting:
    value: object
    reason: str
    is_inferred: bool = True


@dataclass(frozen=True)
class RequestFile:
    file: InputFile

    @cached_property
    def _table(self) -> dict[str, Any]:
        table = self.file.as_toml() if self.file.location.is_file() else {}
        if "locks" in table:
            raise InputError(
                f"{self.file.label} has tables for several locks, and `revive` makes one",
                hint="move that file aside, or lock it with `tfresolve lock`",
            )
        if not isinstance(table.get("revive", {}), dict):
            raise InputError(f"{self.file.label}: `revive` should be a table", hint="delete it")
        return table

    @property
    def record(self) -> dict[str, Any]:
        """The table `[revive]`. It is empty in a file that the user wrote alone."""
        return dict(self._table.get("revive", {}))

    @cached_property
    def users_part(self) -> dict[str, Any]:
        """The file's keys and list entries, without those that `revive` inferred."""
        kept = {
            k: v for k, v in self._table.items() if k != "revive" and not self._is_inferred(k, v)
        }
        for key in kept.keys() & _LISTS:
            kept[key] = [text for text in kept[key] if not self._is_inferred(key, text)]
        return kept

    def was_deleted(self, entry: Entry) -> bool:
        """Return whether the user took this very line out of the file."""
        is_absent = entry.text not in self._table.get(entry.key, ())
        return is_absent and self._is_inferred(entry.key, entry.text)

    def value_of(self, key: str) -> object:
        return self._table.get(key)

    def rewritten(
        self,
        settings: Mapping[str, Setting],
        typed: Sequence[Entry],
        inferred: Sequence[Entry],
        replaced: Sequence[str],
        record: Mapping[str, Any],
    ) -> InputFile:
        """Return the file with new inferred lines. The user's stay, but for those in `replaced`."""
        document: Any = tomlkit.parse(self.file.text if self._table else _HEADING)
        document.pop("revive", None)
        sums = [_checksum(key, s.value) for key, s in settings.items() if s.is_inferred]
        for key in self._table.keys() - self.users_part.keys() - settings.keys() - {"revive"}:
            del document[key]
        for key, setting in settings.items():
            if self._table.get(key) != setting.value:
                item = tomlkit.item(setting.value)
                document[key] = item.comment(_comment(setting.reason)) if setting.reason else item
        for key in _LISTS:
            kept = [text for text in self.users_part.get(key, ()) if text not in replaced]
            new = [e for e in (*typed, *inferred) if e.key == key and e.text not in kept]
            sums += [_checksum(key, entry.text) for entry in new if entry not in typed]
            if kept or new or key in document:
                document[key] = _array(document.get(key), kept, new)
        head = tomlkit.dumps(document).rstrip("\n")
        tail = tomlkit.dumps({"revive": {"inferred": " ".join(sums), **record}})
        return replace(self.file, unsaved=f"{head}\n\n{tail}")

    def _is_inferred(self, key: str, value: object) -> bool:
        return _checksum(key, value) in str(self.record.get("inferred", "")).split()


def _checksum(key: str, value: object) -> str:
    return f"{zlib.crc32(f'{key}={value}'.encode(errors='replace')):08x}"


def _comment(reason: str) -> str:
    return _CONTROL.sub("?", reason)


def _array(old: Any, kept: Sequence[str], new: Sequence[Entry]) -> Any:
    """Return a list with one entry on each line. The user's entries keep their comments."""
    lines = old.as_string().strip("[]").splitlines() if old is not None else []
    comments = [line.strip() for line in lines if line.strip().startswith("#")]
    rows = [(text, _comment_after(text, lines)) for text in kept]
    rows += [(entry.text, _comment(entry.reason)) for entry in new]
    body = [*comments, *(f"{tomlkit.string(t).as_string()},{c and f'  # {c}'}" for t, c in rows)]
    return tomlkit.array("[\n" + "".join(f"    {line}\n" for line in body) + "]")


def _comment_after(text: str, lines: Sequence[str]) -> str:
    matches = (re.search(rf"[\"']{re.escape(text)}[\"'][\s,]*#\s*(.*)", line) for line in lines)
    return next((match[1] for match in matches if match), "")


def commented_entries(file: InputFile) -> Iterator[tuple[str, str, str]]:
    """Yield the key, the text and the comment of each list entry, and of the date."""
    table, lines = file.as_toml(), file.text.splitlines()
    for key in (*_LISTS, "as-of"):
        texts = table.get(key, [])
        for text in texts if isinstance(texts, list) else [str(texts)]:
            yield key, text, _comment_after(text, lines)
