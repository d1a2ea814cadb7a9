"""The literal arguments of a `setup.py`, which is parsed and never run."""

import ast
import re
import threading
import warnings
from collections import Counter
from typing import Any

COMPUTED = object()
"""Stands for a value that only running the file would give."""

KEYWORDS = ("install_requires", "extras_require", "setup_requires", "python_requires")

_LONGEST_VALUE = 10_000
_CHANGING_METHODS = ("append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update")
# The filters are process-wide: two threads that overlap would leave "ignore" in place for good.
_WARNING_FILTERS = threading.Lock()
_PYTHON_2 = (
    (re.compile(r"^([ \t]*)(?:print|exec)[ \t]+[^(\s].*$", re.MULTILINE), r"\1pass"),
    (re.compile(r"^([ \t]*except [\w.]+), *(\w+):", re.MULTILINE), r"\1 as \2:"),
    (re.compile(r"^([ \t]*raise \w+),.*$", re.MULTILINE), r"\1"),
)


def keywords(source: str) -> dict[str, Any]:
    """Return the value of each of `KEYWORDS` that the file sets."""
    mentioned = [keyword for keyword in KEYWORDS if keyword in source]
    tree = _parse(source) if mentioned else None
    if tree is None:
        return dict.fromkeys(mentioned, COMPUTED)
    constants = _Constants(tree)
    found: dict[str, Any] = {}
    for node in ast.walk(tree):
        for keyword, value in _settings(node):
            if keyword in KEYWORDS:
                literal = COMPUTED if value is None else constants.value_of(value)
                agrees = found.get(keyword, literal) == literal
                found[keyword] = literal if agrees else COMPUTED
    return found


def arguments(source: str, *names: str) -> dict[str, Any]:
    """Return these arguments of the call to `setup`, each as a literal or as `COMPUTED`."""
    tree = _parse(source) or ast.Module([], [])
    constants = _Constants(tree)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {
        keyword.arg: constants.value_of(keyword.value)
        for call in calls
        if _last_name(call.func).endswith("setup")
        for keyword in call.keywords
        if keyword.arg and keyword.arg in names
    }


def _last_name(function: ast.expr) -> str:
    match function:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return ""


def _parse(source: str) -> ast.Module | None:
    modernised = source
    for pattern, replacement in _PYTHON_2:
        modernised = pattern.sub(replacement, modernised)
    for text in (source, modernised):
        try:
            with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
                return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def _settings(node: ast.AST) -> list[tuple[object, ast.expr | None]]:
    """Return what a node passes, as `f(key=v)`, `{"key": v}` and `options["key"] = v`."""
    match node:
        case ast.keyword(arg=key, value=value):
            return [(key, value)]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return [(key.value, value) for key, value in pairs if isinstance(key, ast.Constant)]
        case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(name))], value=value):
            return [(name, value)]
        case (
            ast.AugAssign(target=ast.Subscript(slice=ast.Constant(name)))
            | ast.Attribute(value=ast.Subscript(slice=ast.Constant(name)))
        ):
            return [(name, None)]
    return []


class _Constants:
    """The values of the names that are assigned once and never changed."""

    def __init__(self, tree: ast.Module) -> None:
        writes: Counter[str] = Counter()
        assigned = {}
        for node in ast.walk(tree):
            match node:
                case ast.Assign(targets=[ast.Name(name)], value=value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    assigned[name] = value
                case ast.Name(name, ast.Store()):
                    writes[name] += 1
                case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                    writes[_root_name(owner)] += 1
                case ast.Attribute(owner, method) if method in _CHANGING_METHODS:
                    writes[_root_name(owner)] += 1
        self._unread = {name: value for name, value in assigned.items() if writes[name] == 1}
        self._values: dict[str, Any] = {}

    def value_of(self, node: ast.expr) -> Any:
        try:
            return self._evaluate(node)
        except (ValueError, TypeError, OverflowError, RecursionError):
            return COMPUTED

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                if name in self._unread:  # Each is read once, so a cycle ends.
                    self._values[name] = self.value_of(self._unread.pop(name))
                return self._values.get(name, COMPUTED)
            case ast.BinOp(left, ast.Add(), right):
                first, second = self._evaluate(left), self._evaluate(right)
                same_kind = type(first) is type(second) and isinstance(first, list | tuple | str)
                is_short = same_kind and len(first) + len(second) <= _LONGEST_VALUE
                return first + second if is_short else COMPUTED
        return ast.literal_eval(node)


def _root_name(node: ast.expr) -> str:
    """Return `extras` for `extras["gpu"]`."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
