"""An input file's text, however it was saved, and the name that messages and locks give it."""

import codecs
import os
import re
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from tfresolve.errors import InputError

LARGEST = 1 << 20

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    text = decode(read_bytes(path, LARGEST))
    if "\0" in text:
        raise InputError(f"{path} isn't a text file", hint="check the path, or save it as UTF-8")
    return text


def read_bytes(path: Path, largest: int) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_limited(stream, str(path), largest)
    except OSError as error:
        raise InputError(
            f"can't read {path}", details=[error.strerror or ""], hint="check the path"
        ) from None


def read_limited(stream: BinaryIO, name: str, largest: int) -> bytes:
    content = stream.read(largest + 1)
    if len(content) > largest:
        raise InputError(
            f"{name} is larger than {largest >> 20} MB", hint="check the path, or cut the file down"
        )
    return content


def decode(content: bytes) -> str:
    """Specs are ASCII, so bytes of GBK or Latin-1 can only be in comments and may be lost."""
    encoding = next((name for bom, name in _BOMS if content.startswith(bom)), "utf-8-sig")
    text = content.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def label(path: Path) -> str:
    """Relative to the working folder, or just the name: a lock holds no path of the machine."""
    absolute = Path(os.path.normpath(path.absolute()))
    inside = absolute.is_relative_to(Path.cwd())
    text = absolute.relative_to(Path.cwd()).as_posix() if inside else path.name
    return text.encode(errors="replace").decode()


def relative(path: Path, start: Path = Path()) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        raise InputError(
            f"{path} is on another drive, and a lock holds only relative paths",
            hint="move it into the project",
        ) from None


def line_of(path: Path, text: str, pattern: str, section: str = "") -> str:
    """`file:line` for formats whose parsers forget lines; the file alone if nothing matches.

    The search starts at the first line that matches `section`, and goes round.
    """
    lines = list(enumerate(text.split("\n"), 1))
    start = next((n - 1 for n, line in lines if re.search(section, line)), 0)
    numbers = (n for n, line in (*lines[start:], *lines[:start]) if re.search(pattern, line))
    return f"{label(path)}:{next(numbers, '')}".rstrip(":")


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{label(path)} isn't valid TOML", details=[str(error)], hint="correct that line"
        ) from None
