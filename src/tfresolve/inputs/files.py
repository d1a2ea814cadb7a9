"""An input file: its text, and the name that messages and locks give it."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.files import is_file
from tfresolve.model.urls import comparable, without_secrets
from tfresolve.parsers.lines import without_comment
from tfresolve.parsers.text import LARGEST, UNDECODED, as_text, encoding_of, read_bytes

REQUEST_FILE = "tfresolve.toml"
PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
LOCK_OF = {"Pipfile": "Pipfile.lock", "pyproject.toml": "poetry.lock"}

PYLOCK = re.compile(r"pylock(\.[^.]+)?\.toml")

_LARGEST_LOCK = 16 << 20


class BadSyntax(InputError):
    """A file's parser gave up at `line`, which is 0 if it isn't known."""

    def __init__(self, message: str, line: int, details: Sequence[str], hint: str) -> None:
        super().__init__(message, details=details, hint=hint)
        self.line = line


@dataclass(frozen=True)
class InputFile:
    root: Path
    """The project's folder, where relative paths start."""
    path: Path
    """As the user wrote it."""
    unsaved: str | None = None
    """The text that it is about to get, to be read in place of what is on disk."""
    url: str = ""
    """Where it was downloaded from, if it was. Its text is then in `unsaved`."""

    @property
    def location(self) -> Path:
        return self.root / self.path

    @property
    def exists(self) -> bool:
        return is_file(self.location)

    @cached_property
    def text(self) -> str:
        if self.unsaved is not None:
            return self.unsaved
        is_lock = self.path.suffix == ".lock" or PYLOCK.fullmatch(self.path.name)
        largest = _LARGEST_LOCK if is_lock else LARGEST  # They hold hashes.
        return as_text(read_bytes(self.location, largest, str(self.path)), str(self.path))

    @cached_property
    def label(self) -> str:
        """Its path from the root, or else just its name: a lock holds no path of the machine."""
        if self.url:
            return comparable(self.url).partition("?")[0]
        root, path = (Path(os.path.abspath(p)) for p in (self.root, self.location))  # noqa: PTH100
        text = path.relative_to(root).as_posix() if path.is_relative_to(root) else self.path.name
        return text.encode(errors="replace").decode()

    @property
    def is_request_file(self) -> bool:
        return self.path.name.lower() == REQUEST_FILE

    def is_same_as(self, other: "InputFile") -> bool:
        if self.url or other.url:
            return self.url == other.url
        return self.exists and other.exists and self.location.samefile(other.location)

    def as_edited(self, edited: Sequence["InputFile"]) -> "InputFile":
        """Return this file with its unsaved text, if it is among the `edited` ones."""
        same = next(filter(self.is_same_as, edited), None)
        return replace(self, unsaved=same.text) if same else self

    def beside(self, name: str) -> "InputFile":
        """Return the file at a path that starts from this file's folder."""
        return InputFile(self.root, self.path.parent / name)

    def origin_of(self, pattern: str, section: str = "", word: str = "") -> str:
        """Return `file:line` for a pattern, in a format whose parser forgets line numbers.

        The search starts at the first line that matches `section`, and wraps around. It looks only
        at the lines that hold `word`.
        """
        text = self._without_comments
        header = re.search(section, text, re.MULTILINE)
        for position in (header.start(), 0) if header else (0,):
            while 0 <= (found := text.find(word, position)) < len(text):
                start, position = text.rfind("\n", 0, found) + 1, text.index("\n", found) + 1
                if re.search(pattern, text[start : position - 1]):
                    number = text.count("\n", 0, position)
                    return f"{self.label}:{number}"
        return self.label

    @cached_property
    def _without_comments(self) -> str:
        return "".join(f"{without_comment(line)}\n" for line in self.text.split("\n"))

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Report a value of the wrong type or form, anywhere in this file, as a fault of it."""
        try:
            yield
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
            detail = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            raise BadSyntax(
                f"can't read the dependencies in {self.label}",
                getattr(error, "line", 0),
                without_secrets(detail).splitlines()[:2],
                "correct the file",
            ) from None

    def as_toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            place = re.search(r"at line (\d+)", str(error))  # Before Python 3.14, only this tells.
            line = int(place[1]) if place else self.text.count("\n") + 1
            message = f"{self.label} isn't valid TOML"
            raise BadSyntax(message, line, [str(error)], "correct that line") from None


def local_path(place: str) -> Path:
    """Return the path that a line gives, as a `file:` URL or with either system's separator."""
    if place.startswith("file:"):
        from urllib.request import url2pathname  # Slow to import, and `check` comes this way.

        place = url2pathname(re.sub(r"^file:(//(localhost)?(?=/))?", "", place))
    return Path(os.path.expanduser(place.replace("\\", "/").replace("\0", "")))  # noqa: PTH111


def relative(path: Path, start: Path) -> str:
    """Return the way from `start` to `path`, as a lock records it."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        raise InputError(
            f"{path} is on another drive, and a lock holds only relative paths",
            hint="move it into the project",
        ) from None


def file_url(path: Path, start: Path) -> str:
    """Return the same way as a `file:` URL for a requirement."""
    return "file:" + re.sub("[% #]", lambda sign: f"%{ord(sign[0]):02X}", relative(path, start))


def text_to_save(file: InputFile) -> str:
    """Return an edited file's text, with the line ends and the byte order mark that it had."""
    if UNDECODED in file.text:
        raise InputError(
            f"{file.label} isn't UTF-8, so editing it would damage its comments",
            hint="save it as UTF-8",
        )
    before = file.location.read_bytes() if file.exists else b""
    is_crlf = b"\r\n" in before.replace(b"\0", b"")
    # Without a mark, pip on Windows reads a file in the locale's encoding. TOML allows none.
    has_mark = encoding_of(before) != "utf-8"
    mark = "\ufeff" if has_mark and file.path.suffix != ".toml" else ""
    return mark + (file.text.replace("\n", "\r\n") if is_crlf else file.text)
