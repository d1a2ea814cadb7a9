"""Works out, without running it, which folder an expression adds to `sys.path`."""

import posixpath
from collections.abc import Callable

from tree_sitter import Node

from tfresolve.scan.python.parsing import children, string_value, text_of

_ROOT = "/<root>"
_DEEPEST = 16
_SAME_PATH = {"abspath", "realpath", "normpath", "resolve", "absolute", "as_posix", "str"}


def folders_meant(path: str, node: Node, value_of: Callable[[str], Node | None]) -> list[str]:
    """Return the folders of the repository that `node`, in the file `path`, may stand for.

    A relative path has two readings: a script is run from its own folder or from the root.
    """
    value = _Evaluator(f"{_ROOT}/{path}", value_of).evaluate(node, 0)
    if value is None:
        return []
    starts = (posixpath.dirname(f"{_ROOT}/{path}"), _ROOT)
    folders = (posixpath.normpath(posixpath.join(s, value.replace("\\", "/"))) for s in starts)
    return [f[len(_ROOT) + 1 :] for f in folders if f"{f}/".startswith(f"{_ROOT}/")]


class _Evaluator:
    def __init__(self, file: str, value_of: Callable[[str], Node | None]) -> None:
        self._file = file
        self._value_of = value_of
        self._steps = 200  # Variables that refer to each other would go round for ever.

    def evaluate(self, node: Node | None, depth: int) -> str | None:
        self._steps -= 1
        if node is None or depth > _DEEPEST or self._steps < 0:
            return None
        text, parts = text_of(node), children(node)
        match node.type:
            case "identifier" if text == "__file__":
                return self._file
            case "identifier":
                return self.evaluate(self._value_of(text), depth + 1)
            case "attribute" if text.endswith((".pardir", ".curdir")):
                return ".." if text.endswith(".pardir") else "."
            case "attribute" if text.endswith(".parent"):
                return self._apply("dirname", parts[:1], depth)
            case "binary_operator":
                return self._apply(text_of(node.child_by_field_name("operator")), parts, depth)
            case "subscript":
                return self._subscript(parts[0], text_of(parts[-1]), depth)
            case "call":
                return self._call(parts[0], children(parts[-1]), depth)
        return string_value(node)

    def _call(self, function: Node, arguments: list[Node], depth: int) -> str | None:
        name = text_of(function).rpartition(".")[2]
        if name in ("getcwd", "cwd"):
            return "."
        return self._apply(name, arguments or children(function)[:1], depth)

    def _subscript(self, value: Node, index: str, depth: int) -> str | None:
        if text_of(value) == "sys.path" and index == "0":
            return posixpath.dirname(self._file)
        if text_of(value).endswith(".parents") and index in tuple("0123456789"):
            start = self.evaluate(children(value)[0], depth + 1)
            return start and posixpath.join(start, *[".."] * (int(index) + 1))
        if value.type == "call" and text_of(children(value)[0]).endswith("path.split"):
            return self._apply("dirname", children(children(value)[-1]), depth)
        return None

    def _apply(self, function: str, arguments: list[Node], depth: int) -> str | None:
        found = [self.evaluate(argument, depth + 1) for argument in arguments]
        values = [value for value in found if value is not None]
        if not values or len(values) < len(found):
            return None
        if function == "dirname":
            return posixpath.normpath(posixpath.join(values[0], ".."))
        if function in ("join", "Path", "/"):
            return posixpath.join(*values)
        if function == "+":
            return "".join(values)
        return values[0] if function in _SAME_PATH else None
