"""Reads a text file in any of the encodings in which people save one."""

import codecs
from pathlib import Path
from typing import BinaryIO

from tfresolve.errors import InputError

LARGEST = 1 << 20

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, name: str = "") -> str:
    """Return a file's text. Raise `InputError` if it is unreadable, too large or binary."""
    text = decode(read_bytes(path, LARGEST, name))
    if "\0" in text:
        hint = "check the path, or save it as UTF-8"
        raise InputError(f"{name or path} isn't a text file", hint=hint)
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


def decode(content: bytes) -> str:
    """Decode bytes by their byte order mark or as UTF-8, with plain newlines and spaces.

    Bytes of GBK or Latin-1 are replaced. Specs are ASCII, so those can only be in comments.
    """
    encoding = next((name for bom, name in _BOMS if content.startswith(bom)), "utf-8-sig")
    text = content.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
