"""Reads the text attributes of an HDF5 file's root group, and nothing else of the file.

The libraries for HDF5 all need NumPy, which is too much to install for a few strings.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO

SIGNATURE = b"\x89HDF\r\n\x1a\n"

_LARGEST_READ = 32 << 20
_MOST_BLOCKS = 256
_ATTRIBUTE, _CONTINUATION = 0x0C, 0x10
_FIXED_STRING, _VARIABLE_LENGTH = 3, 9


def root_attributes(stream: BinaryIO) -> dict[str, bytes]:
    """Return each attribute's name, with its value if that is text. Raises `ValueError`."""
    try:
        return dict(
            _attribute(stream, message)
            for kind, message in _messages(stream, _root_address(stream))
            if kind == _ATTRIBUTE
        )
    except (struct.error, IndexError, OverflowError) as error:
        raise ValueError("the HDF5 file is damaged or cut short") from error


def _read(stream: BinaryIO, address: int, size: int) -> bytes:
    if size > _LARGEST_READ or address >= 1 << 48:
        raise ValueError("the HDF5 file is damaged")
    stream.seek(address)
    return stream.read(size)


def _root_address(stream: BinaryIO) -> int:
    superblock = _read(stream, 0, 96)
    if not superblock.startswith(SIGNATURE):
        raise ValueError("it isn't an HDF5 file")
    version = superblock[8]
    if superblock[13 if version < 2 else 9] != 8:
        raise ValueError("the HDF5 file's addresses aren't 8 bytes long")
    return int(struct.unpack_from("<Q", superblock, {0: 64, 1: 68}.get(version, 36))[0])


def _messages(stream: BinaryIO, address: int) -> Iterator[tuple[int, bytes]]:
    """Yield the messages of an object's header, of version 1 or 2, through its continuations."""
    start = _read(stream, address, 40)
    if is_new := start.startswith(b"OHDR"):
        flags = start[5]
        offset = 6 + (16 if flags & 0x20 else 0) + (4 if flags & 0x10 else 0)
        width = 1 << (flags & 3)
        size = int.from_bytes(start[offset : offset + width], "little")
        blocks = [(address + offset + width, size)]
        heading = struct.Struct("<BHx2x" if flags & 4 else "<BHx")
    else:
        blocks = [(address + 16, struct.unpack_from("<I", start, 8)[0])]
        heading = struct.Struct("<HH4x")
    for block_address, block_size in blocks:
        block, position = _read(stream, block_address, block_size), 0
        if len(block) < block_size:
            raise ValueError("the HDF5 file is cut short")
        while position + heading.size <= len(block):
            kind, size = heading.unpack_from(block, position)
            position += heading.size + size
            message = block[position - size : position]
            if kind == _CONTINUATION and len(blocks) < _MOST_BLOCKS:
                where, length = struct.unpack_from("<QQ", message)
                # A version 2 block starts with a signature and ends with a checksum.
                blocks.append((where + 4, max(0, length - 8)) if is_new else (where, length))
            yield kind, message


def _attribute(stream: BinaryIO, message: bytes) -> tuple[str, bytes]:
    version, *sizes = struct.unpack_from("<BxHHH", message)
    position = 9 if version == 3 else 8
    fields = []
    for size in sizes:
        fields.append(message[position : position + size])
        position += _padded(size) if version == 1 else size
    name, datatype, _ = fields
    value = b""
    if datatype[0] & 0x0F == _FIXED_STRING:
        value = message[position : position + struct.unpack_from("<I", datatype, 4)[0]]
    elif datatype[0] & 0x0F == _VARIABLE_LENGTH and len(message) >= position + 16:
        value = _heap_object(stream, *struct.unpack_from("<4xQI", message, position))
    return name.rstrip(b"\0").decode(errors="replace"), value.rstrip(b"\0")


def _heap_object(stream: BinaryIO, address: int, wanted: int) -> bytes:
    if not wanted:
        return b""
    heap = _read(stream, address, struct.unpack("<8xQ", _read(stream, address, 16))[0])
    position = 16
    while True:
        index, size = struct.unpack_from("<H6xQ", heap, position)
        if index == wanted:
            return heap[position + 16 : position + 16 + size]
        position += 16 + _padded(size)


def _padded(size: int) -> int:
    return -(-size // 8) * 8
