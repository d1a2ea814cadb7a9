"""Tells which Python wrote the code of a model's Lambda layers, from the layout of its bytes.

Keras saves such a function with `marshal`, and another Python fails on it with "bad marshal data".
"""

import base64
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

_CODE, _BYTES, _REFERENCE_FLAG = ord("c"), ord("s"), 0x80
_RETURN_VALUE, _RESUME_3_11, _LOAD_METHOD, _PRECALL, _CALL_3_11 = 0x53, 0x97, 0xA0, 0xA6, 0xAB


def python_of_lambdas(config: object) -> SpecifierSet | None:
    """Return the Pythons that may have written the functions in a model's configuration."""
    found = {python for text in _function_strings(config) if (python := python_of(_bytes(text)))}
    return SpecifierSet(",".join(sorted(found))) if found else None


def python_of(marshalled: bytes) -> str:
    """Return a specifier for a marshalled code object, or "" for anything else.

    The bytecode follows four numbers in Python 2, six in 3.8 to 3.10, and five in the rest.
    """
    if not marshalled or marshalled[0] & ~_REFERENCE_FLAG != _CODE:
        return ""
    if _bytecode(marshalled, 4):
        return "==2.7.*" if marshalled[0] == _CODE else ""
    if _bytecode(marshalled, 6):
        return ">=3.8,<3.11"
    if not (bytecode := _bytecode(marshalled, 5)):
        return ""
    operations = bytecode[::2]
    if bytecode[-1] == _RETURN_VALUE:  # Before 3.6, an instruction could be one byte long.
        return ">=3,<3.6"
    if _RESUME_3_11 in operations[:8]:
        if _PRECALL in operations:
            return "==3.11.*"
        return "==3.12.*" if _CALL_3_11 in operations else ">=3.11,<3.13"
    if operations[-1] != _RETURN_VALUE:
        return ">=3.13"
    return "==3.7.*" if _LOAD_METHOD in operations else ">=3.6,<3.8"


def _bytecode(marshalled: bytes, numbers: int) -> bytes:
    """Return the bytecode, if it follows that many 4-byte numbers."""
    rest = marshalled[1 + 4 * numbers :]
    if len(rest) < 5 or rest[0] & ~_REFERENCE_FLAG != _BYTES:
        return b""
    size = int.from_bytes(rest[1:5], "little")
    return rest[5 : 5 + size] if size < len(rest) - 5 else b""


def _function_strings(config: object) -> Iterator[str]:
    """Yield the strings under every "function" key, whose layout differs with each Keras."""
    pending = [(config, False)]
    while pending:
        value, is_function = pending.pop()
        if isinstance(value, dict):
            pending += ((v, is_function or key == "function") for key, v in value.items())
        elif isinstance(value, list):
            pending += ((item, is_function) for item in value)
        elif isinstance(value, str) and is_function:
            yield value


def _bytes(text: str) -> bytes:
    """Undo base 64, or the escaping that Keras used at first."""
    try:
        return text.encode("raw_unicode_escape") if "\0" in text else base64.b64decode(text)
    except ValueError:
        return b""
