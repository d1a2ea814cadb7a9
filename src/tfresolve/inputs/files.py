"""An input file: its text, and the name that messages and locks give it."""

import os
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.parsers.text import read_text

REQUEST_FILE = "tfresolve.toml"


@dataclass(frozen=True)
class InputFile:
    root: Path
    """The project's folder, where relative paths start."""
    path: Path
    """As the user wrote it."""
    unsaved: str | None = None
    """The text that it is about to get, to be read in place of what is on disk."""

    @property
    def location(self) -> Path:
        return self.root / self.path

    @cached_property
    def text(self) -> str:
        return read_text(self.location, str(self.path)) if self.unsaved is None else self.unsaved

    @cached_property
    def label(self) -> str:
        """Its path from the root, or else just its name: a lock holds no path of the machine."""
        root, path = (Path(os.path.abspath(p)) for p in (self.root, self.location))  # noqa: PTH100
        text = path.relative_to(root).as_posix() if path.is_relative_to(root) else self.path.name
        return text.encode(errors="replace").decode()

    @property
    def is_request_file(self) -> bool:
        return self.path.name == REQUEST_FILE

    def beside(self, name: str) -> "InputFile":
        """Return the file at a path that starts from this file's folder."""
        return InputFile(self.root, self.path.parent / name)

    def origin_of(self, pattern: str, section: str = "") -> str:
        """Return `file:line` for a pattern, in a format whose parser forgets line numbers.

        The search starts at the first line that matches `section`, and wraps around.
        """
        lines = list(enumerate(self.text.split("\n"), 1))
        start = next((n - 1 for n, line in lines if re.search(section, line)), 0)
        numbers = (n for n, line in (*lines[start:], *lines[:start]) if re.search(pattern, line))
        return f"{self.label}:{next(numbers, '')}".rstrip(":")

    def as_toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{self.label} isn't valid TOML", details=[str(error)], hint="correct that line"
            ) from None


def relative(path: Path, start: Path) -> str:
    """Return the way from `start` to `path`, as a lock records it."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        raise InputError(
            f"{path} is on another drive, and a lock holds only relative paths",
            hint="move it into the project",
        ) from None
