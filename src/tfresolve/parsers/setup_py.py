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

# The filters are process-wide: two threads that overlap would leave "ignore" in place for good.
_WARNING_FILTERS = threading.Lock()
_PYTHON_2 = (
    (re.compile(r"^(\s*)(?:print|exec)[ \t]+[^(\s].*$", re.MULTILINE), r"\1pass"),
    (re.compile(r"^(\s*except [\w.]+), *(\w+):", re.MULTILINE), r"\1 as \2:"),
    (re.compile(r"^(\s*raise \w+),.*$", re.MULTILINE), r"\1"),
)


def keywords(source: str) -> dict[str, Any]:
    """Return the value of each of `KEYWORDS` that the file sets."""
    mentioned = [keyword for keyword in KEYWORDS if keyword in source]
    tree = _parse(source) if mentioned else None
    if tree is None:
        return dict.fromkeys(mentioned, COMPUTED)
    constants = _constants(tree)
    found: dict[str, Any] = {}
    for node in ast.walk(tree):
        for keyword, value in _settings(node):
            if keyword in KEYWORDS:
                literal = COMPUTED if value is None else _evaluate(value, constants)
                agrees = found.get(keyword, literal) == literal
                found[keyword] = literal if agrees else COMPUTED
    return found


def identity(source: str) -> dict[str, str]:
    """Return the literal `name` and `version` of the call to `setup`."""
    tree = _parse(source) or ast.Module([], [])
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {
        keyword.arg: value
        for call in calls
        if ast.unparse(call.func).endswith("setup")
        for keyword in call.keywords
        if keyword.arg in ("name", "version")
        and isinstance(value := _evaluate(keyword.value, _constants(tree)), str)
    }


def _parse(source: str) -> ast.Module | None:
    modernised = source
    for pattern, replacement in _PYTHON_2:
        modernised = pattern.sub(replacement, modernised)
    for text in (source, modernised):
        try:
            with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
                return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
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


def _constants(tree: ast.Module) -> dict[str, ast.expr]:
    """Return the names that are assigned once and never changed."""
    writes: Counter[str] = Counter()
    values = {}
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=value):
                values[name] = value
            case (
                ast.Name(name, ast.Store())
                | ast.Subscript(ast.Name(name), _, ast.Store())
                | ast.Attribute(
                    ast.Name(name), "append" | "extend" | "insert" | "remove" | "update"
                )
            ):
                writes[name] += 1
    return {name: value for name, value in values.items() if writes[name] == 1}


def _evaluate(node: ast.expr, constants: dict[str, ast.expr]) -> Any:
    match node:
        case ast.Name(name) if name in constants:
            return _evaluate(constants[name], {k: v for k, v in constants.items() if k != name})
        case ast.BinOp(left, ast.Add(), right):
            first, second = _evaluate(left, constants), _evaluate(right, constants)
            same_kind = type(first) is type(second) and isinstance(first, list | tuple | str)
            return first + second if same_kind else COMPUTED
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return COMPUTED
