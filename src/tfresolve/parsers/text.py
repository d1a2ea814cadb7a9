"""Reads a text file in any of the encodings in which people save one."""

import json
import re
from pathlib import Path
from typing import BinaryIO

from tfresolve.errors import InputError

LARGEST = 1 << 20
UNDECODED = "\N{REPLACEMENT CHARACTER}"

_END_OF_DOS_FILE = "\x1a"
_WIDE_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
# Byte order marks of joined files, and what web pages leave in pasted text.
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]+")


def read_text(path: Path) -> str:
    """Return a file's text. Raise `InputError` if it is unreadable, too large or binary."""
    return as_text(read_bytes(path, LARGEST), str(path))


def as_text(content: bytes, name: str) -> str:
    """Return the text of a file's bytes. Raise `InputError` if they are binary."""
    text = decode(content)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name} isn't a text file",
            details=[f"line {line} has a zero byte, as UTF-16 with no byte order mark does"],
            hint="check the path, or save it as UTF-8",
        )
    return text


def read_bytes(path: Path, largest: int, name: str = "") -> bytes:
    """Return a file's bytes. Raise `InputError` if it is unreadable or over `largest` bytes."""
    try:
        with path.open("rb") as stream:
            return read_limited(stream, name or str(path), largest)
    except OSError as error:
        raise InputError(
            f"can't read {name or path}", details=[error.strerror or ""], hint="check the path"
        ) from None


def read_limited(stream: BinaryIO, name: str, largest: int) -> bytes:
    """Return a stream's bytes. Raise `InputError` if there are more than `largest`."""
    content = stream.read(largest + 1)
    if len(content) > largest:
        raise InputError(
            f"{name} is larger than {largest >> 20} MB", hint="check the path, or cut the file down"
        )
    return content


def encoding_of(content: bytes) -> str:
    """Return the encoding that a byte order mark names, or else "utf-8"."""
    found = json.detect_encoding(content)
    return "utf-8" if found.endswith(("-le", "-be")) else found  # Those are guesses, with no mark.


def decode(content: bytes) -> str:
    """Decode bytes by their byte order mark or as UTF-8, with plain newlines and spaces.

    Bytes of GBK or Latin-1 become `UNDECODED`. That is harmless in a comment, and the readers
    refuse it in anything that they use.
    """
    text = content.decode(encoding_of(content), "replace").removesuffix(_END_OF_DOS_FILE)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _INVISIBLE.sub(_within_word, _WIDE_SPACE.sub(" ", text))


def _within_word(invisible: re.Match[str]) -> str:
    """Keep a mark between two letters, as it may be all that parts the lines of two files."""
    start, end = invisible.span()
    before, after = invisible.string[start - 1 : start], invisible.string[end : end + 1]
    return invisible[0] if before.isalnum() and after.isalnum() else ""
