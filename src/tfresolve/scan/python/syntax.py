"""Finds the syntax that only some versions of Python accept."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from tree_sitter import Query, QueryCursor

from tfresolve.scan.facts import ClueKind, Location, PythonClue
from tfresolve.scan.python.parsing import ASYNC_STAND_IN, PYTHON, Code, compile_error, line_of


class _Feature(NamedTuple):
    python: str
    detail: str
    pattern: str
    """A tree-sitter query that captures the feature as `@it`."""
    unless_future: str = ""


def _in_signature(pattern: str) -> str:
    holders = ("typed_parameter", "typed_default_parameter", "function_definition")
    return " ".join(f"({holder} (type {pattern}))" for holder in holders)


# The grammar also sees one in the format of `f"{x:=5}"`.
_AROUND_WALRUS = (
    "parenthesized_expression",
    "argument_list",
    "if_statement",
    "elif_clause",
    "while_statement",
)
_FEATURES = (
    _Feature("<3", "a print statement", "(print_statement) @it"),
    _Feature("<3", "an exec statement", "(exec_statement) @it"),
    _Feature("<3", "`except X, e`", '(except_clause "," @it)'),
    _Feature("<3", "`raise X, message`", "(raise_statement (expression_list) @it)"),
    _Feature("<3", "the `<>` operator", '"<>" @it'),
    _Feature("<3", "backticks", '((string_start) @it (#eq? @it "`"))'),
    _Feature("<3", "a `ur` string", '((string_start) @it (#match? @it "^[uU][rR]"))'),
    _Feature(
        "<3", "an old integer literal", '((integer) @it (#match? @it "^0+[1-9][0-9]*$|[lL]$"))'
    ),
    _Feature(
        "<3",
        "a tuple as a parameter",
        "(parameters (tuple_pattern) @it) (lambda_parameters (tuple_pattern) @it)",
    ),
    _Feature(
        "<3.7",
        "`async` as a name",
        f'((identifier) @it (#any-of? @it "async" "{ASYNC_STAND_IN}"))',
    ),
    _Feature(
        ">=3",
        "a call of `print` with keywords",
        "(call function: (identifier) @it"
        ' arguments: (argument_list [(keyword_argument) (list_splat)]) (#eq? @it "print"))',
        unless_future="print_function",
    ),
    _Feature(">=3", "an annotation", _in_signature("(_) @it")),
    _Feature(">=3", "a keyword-only parameter", "(keyword_separator) @it"),
    _Feature(">=3", "`nonlocal`", "(nonlocal_statement) @it"),
    _Feature(">=3", "`raise ... from`", "(raise_statement cause: (_) @it)"),
    _Feature(">=3", "a starred assignment", "(pattern_list (list_splat_pattern) @it)"),
    _Feature(">=3", "a class keyword", "(class_definition (argument_list (keyword_argument) @it))"),
    _Feature(">=3.3", "`yield from`", '(yield "from" @it)'),
    _Feature(">=3.5", "`async def`", '(function_definition "async" @it)'),
    _Feature(">=3.5", "the `@` operator", '(binary_operator "@" @it)'),
    _Feature(
        ">=3.5",
        "unpacking in a literal",
        "(dictionary (dictionary_splat) @it) (list (list_splat) @it) (tuple (list_splat) @it)",
    ),
    _Feature(">=3.6", "an f-string", '((string_start) @it (#match? @it "[fF]"))'),
    _Feature(">=3.6", "a variable annotation", "(assignment type: (_) @it)"),
    _Feature(">=3.6", "an underscore in a number", '((integer) @it (#match? @it "_"))'),
    _Feature(
        ">=3.8",
        "the `:=` operator",
        " ".join(f"({holder} (named_expression) @it)" for holder in _AROUND_WALRUS),
    ),
    _Feature(">=3.8", "a positional-only parameter", "(positional_separator) @it"),
    _Feature(">=3.8", "`=` in an f-string", '(interpolation "=" @it)'),
    _Feature(
        ">=3.9",
        "an annotation such as `list[int]`",
        _in_signature('(generic_type (identifier) @it (#any-of? @it "list" "dict" "tuple" "set"))'),
        unless_future="annotations",
    ),
    _Feature(
        ">=3.10",
        "an annotation such as `int | None`",
        _in_signature('[(union_type) (binary_operator "|")] @it'),
        unless_future="annotations",
    ),
    _Feature(">=3.10", "a match statement", "(match_statement) @it"),
    _Feature(">=3.11", "`except*`", '(except_clause "*" @it)'),
    _Feature(
        ">=3.12",
        "a type parameter",
        "(function_definition (type_parameter) @it) (class_definition (type_parameter) @it)",
    ),
    _Feature(">=3.12", "a type statement", "(type_alias_statement left: (type (identifier)) @it)"),
)
_FUTURE = re.compile(r"^from\s+__future__\s+import\s+(\([^)]*\)|(?:\\\n|.)*)", re.MULTILINE)
_SHEBANG = re.compile(r"#!.*\bpython([23](?:\.\d+)?)\b")
_TAB_INDENT = re.compile(r"^ *\t", re.MULTILINE)
_SPACE_INDENT = re.compile(r"^\t* +\S", re.MULTILINE)


def future_features(text: str) -> set[str]:
    """Return what `text` imports from `__future__`."""
    return set(re.findall(r"\w+", " ".join(_FUTURE.findall(text))))


def syntax_clues(path: str, code: Code, futures: set[str]) -> Iterator[PythonClue]:
    """Yield the first place of each feature that `code` uses."""

    def clue(python: str, detail: str, line: int, kind: ClueKind = "syntax") -> PythonClue:
        return PythonClue(_specifier(python), kind, detail, Location(path, line, code.cell))

    for number, nodes in QueryCursor(_query()).captures(code.tree).items():
        feature = _FEATURES[int(number)]
        # Around an error, the parser's guesses look like all sorts of syntax.
        lines = [line_of(node) for node in nodes if not (node.parent and node.parent.has_error)]
        if lines and feature.unless_future not in futures:
            yield clue(feature.python, feature.detail, min(lines))
    if "annotations" in futures and (future := _FUTURE.search(code.text)):
        line = code.text.count("\n", 0, future.start()) + 1
        yield clue(">=3.7", "`from __future__ import annotations`", line)
    if shebang := _SHEBANG.match(code.text):
        yield clue(f"=={shebang[1]}.*", f"python{shebang[1]}", 1, "shebang")
    if _TAB_INDENT.search(code.text) and _SPACE_INDENT.search(code.text):
        error = compile_error(code.text)
        if isinstance(error, TabError):
            yield clue("<3", "a mix of tabs and spaces", error.lineno or 1)


_specifier = cache(SpecifierSet)


@cache
def _query() -> Query:
    patterns = (f.pattern.replace("@it", f"@{number}") for number, f in enumerate(_FEATURES))
    return Query(PYTHON, "\n".join(patterns))
