"""Recognizes code that is written to work with or without a module or a name."""

import re
from typing import NamedTuple

from tree_sitter import Node

from tfresolve.scan.python.module import DottedName
from tfresolve.scan.python.parsing import children, text_of

_LONGEST_PROBE = 12
"""The lines of a `try` beyond which a catch-all handler is error reporting, and no fallback."""

_CATCH_ALL = {"Exception", "BaseException"}
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_NAME_ERRORS = {"AttributeError", "NameError", "TypeError"}
_EXIT = re.compile(r"(\w+\.)?(_?exit|quit|raise_from|reraise)\(")
_TEST_ATTRIBUTE = re.compile(
    r"(?i:_*(\w+_)?version(_\w+)?_*|hexversion|(Loose|Strict)Version|_*(is_?)?(py|python|tf)_?[123]\w*"
    r"|\w+_available|is_(windows|linux|mac\w*|tf_keras))"
    r"|_?(HAS|HAVE)_\w+|TYPE_CHECKING|MYPY\w*|find_spec|find_loader|_?BACKEND"
)
_TEST_NAMES = {("sys", "platform"), ("sys", "modules"), ("os", "name"), ("os", "uname")}


class Protection(NamedTuple):
    """What may fail in the body of a `try` without stopping the program."""

    imports: bool
    names: bool


def protection(body: Node, handler: Node) -> Protection:
    *caught, block = children(handler)
    if _gives_up(block):
        return Protection(imports=False, names=False)
    names = set(re.findall(r"\w+", " ".join(map(text_of, caught))))
    catches_all = not caught or bool(names & _CATCH_ALL)
    is_short = body.end_point[0] - body.start_point[0] < _LONGEST_PROBE
    return Protection(
        imports=catches_all or bool(names & _IMPORT_ERRORS),
        names=(catches_all and is_short) or bool(names & _NAME_ERRORS),
    )


def tells_of_environment(target: DottedName) -> bool:
    """Return whether a test on `target` asks for a version, a platform or a back end."""
    parts = target.parts
    if target.is_unbound:
        return bool(_TEST_ATTRIBUTE.fullmatch(parts[0]))
    return (
        parts[:2] in _TEST_NAMES
        or parts[0] == "platform"
        or parts[-2:] == ("backend", "backend")
        or any(map(_TEST_ATTRIBUTE.fullmatch, _before_flags(parts)))
    )


def ends_in_return(block: Node | None) -> bool:
    return any(last.type == "return_statement" for last in children(block)[-1:])


def _before_flags(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out settings such as `FLAGS.model_version`, which the user chooses."""
    settings = (i for i, part in enumerate(parts) if part in ("FLAGS", "cfg", "args"))
    return parts[: next(settings, len(parts))]


def _gives_up(block: Node) -> bool:
    return any(
        statement.type == "raise_statement" or _EXIT.match(text_of(statement))
        for statement in children(block)
    )
