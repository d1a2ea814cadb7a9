"""Reading Python's own errors about a missing module, attribute or parameter, as values."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tfresolve.diagnose.tracebacks import LogLine
from tfresolve.knowledge import messages
from tfresolve.scan.facts import Call

_NO_MODULE = re.compile(r"No module named (?P<quote>'?)(?P<name>\w+(\.\w+)*)")
_NO_IMPORT = re.compile(r"cannot import name '?(?P<name>\w+)'?( from '(?P<module>[\w.]+)')?")
_NO_ATTRIBUTE = re.compile(
    r"(?<!initialized )(module '?(?P<module>[\w.]+)'?|'(?P<object>[\w.]+)' object"
    r"|type object '(?P<type>\w+)') has no attribute '?(?P<name>\w+)"
)
_BAD_CALL = re.compile(
    r"(?<![\w.])(?P<callee>[\w.]+)\(\) (got an unexpected keyword argument '(?P<keyword>\w+)'"
    r"|missing (\d+ )?required [\w -]*arguments?:? '(?P<required>\w+)')"
)
_DOTTED = r"(?<![\w.])\.?[A-Za-z_][\w.]*"


@dataclass(frozen=True)
class Missing:
    kind: Literal["package", "name", "member", "keyword", "argument"]
    """A top module; a full dotted name; `Class.attribute`; or what a call got wrong."""
    name: str
    """For a call, the callee, as fully as the traceback gives it."""
    parameter: str = ""
    call: Call | None = None


def find_missing(line: LogLine) -> Missing | None:
    """Return what the line says is missing. Python 2 and 3.6 leave half of it to the traceback."""
    if match := _NO_MODULE.search(line.text):
        return _module(match, line)
    if match := _NO_IMPORT.search(line.text):
        written = re.match(r"from (\w[\w.]*) import", next(iter(line.statements), ""))
        module = written[1] if written else match["module"]
        return Missing("name", public_name(f"{module}.{match['name']}")) if module else None
    if match := _NO_ATTRIBUTE.search(line.text):
        return _attribute(match, line)
    if match := _BAD_CALL.search(line.text):
        return _call(match, line)
    return None


def public_name(name: str) -> str:
    """Return a name as manuals spell it: `tensorflow.nn` for `tf.nn` or `tensorflow._api.v2.nn`."""
    for row in messages.spellings():
        name = re.sub(rf"^(?:{row.written})(?=\.|$)", row.means, name)
    return name


def _module(match: re.Match[str], line: LogLine) -> Missing:
    name = match["name"]
    if match["quote"]:
        return Missing("name" if "." in name else "package", public_name(name))
    # Python 2 gives the name from its first missing part on.
    statement = next(iter(line.statements), "")
    written = re.search(rf"(?:from|import|,) +(\w[\w.]*\.{re.escape(name)})\b", statement)
    return Missing("name", written[1]) if written else Missing("package", name)


def _attribute(match: re.Match[str], line: LogLine) -> Missing | None:
    name = match["name"]
    if match["module"]:
        return Missing("name", public_name(f"{match['module']}.{name}"))
    if match["object"] != "module":
        owner = (match["object"] or match["type"]).rpartition(".")[2]
        return Missing("member", public_name(f"{owner}.{name}"))
    for statement in line.statements:
        if written := re.search(rf"(?<![\w.])\w[\w.]*?\.{name}\b", statement):
            return Missing("name", public_name(written[0]))
    return None


def _call(match: re.Match[str], line: LogLine) -> Missing:
    callee = match["callee"].removesuffix(".__init__")
    kind: Literal["keyword", "argument"] = "keyword" if match["keyword"] else "argument"
    parameter = match["keyword"] or match["required"]
    for written, call in (found for text in line.statements for found in _calls_in(text)):
        last = written.rpartition(".")[2]
        # TensorFlow exports `softmax_v2` as `softmax`, and old Pythons name no class.
        is_callee = re.search(rf"(^|\.){last}(_v\d)?$", callee) or (
            callee == "__init__" and last[:1].isupper()
        )
        if is_callee and (call is None or kind == "argument" or parameter in call.keywords):
            is_method = "." in callee and callee[0].isupper()
            return Missing(kind, callee if is_method else public_name(written), parameter, call)
    return Missing(kind, public_name(callee), parameter)


def _calls_in(statement: str) -> Iterator[tuple[str, Call | None]]:
    """Yield each callee, with the shape of its call if all of that is on this line."""
    for match in re.finditer(rf"({_DOTTED})\(", statement):
        ends = (end.end() for end in re.finditer(r"\)", statement) if end.start() >= match.end())
        calls = (_shape("f" + statement[match.end() - 1 : end]) for end in ends)
        yield match[1].strip("."), next(filter(None, calls), None)


def _shape(text: str) -> Call | None:
    try:
        call = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    if not isinstance(call, ast.Call):
        return None
    keywords = [keyword.arg for keyword in call.keywords]
    if None in keywords or any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    return Call(len(call.args), tuple(filter(None, keywords)))
