"""Turns source code into tree-sitter's trees, which cover Python 2 and 3 and survive errors."""

import ast
import io
import re
import tokenize
import warnings
from dataclasses import dataclass

import tree_sitter_python
from tree_sitter import Language, Node, Parser

PYTHON = Language(tree_sitter_python.language())

# Strings and comments come first, so that nothing inside them matches.
_TOKEN = re.compile(
    r"""\#[^\n]*|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\""""
    r"""|'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|[][(){}\n]"""
    r"""|\basync\b(?![ \t]+(?:def|for|with)\b)|(?<![\w.])exec[ \t]+(?=[\w'"])""",
    re.DOTALL,
)
ASYNC_STAND_IN = "async__"


@dataclass(frozen=True)
class Code:
    """A file, or one cell of a notebook."""

    text: str
    tree: Node
    cell: int = 0


def decode(content: bytes) -> str:
    """Return the text in its declared encoding. Raises `SyntaxError` for an unknown one."""
    lines = io.BytesIO(content[:1000].decode("utf-8", "replace").encode())
    encoding, _ = tokenize.detect_encoding(lines.readline)
    return io.TextIOWrapper(io.BytesIO(content), encoding, "replace").read()


def parse(text: str, cell: int = 0) -> Code:
    parser = Parser(PYTHON)
    tree = parser.parse(text.encode(errors="replace")).root_node
    if tree.has_error:
        tree = parser.parse(_fit_to_grammar(text).encode(errors="replace")).root_node
    return Code(text, tree, cell)


def first_error(code: Code) -> int | None:
    """Return the line of the first syntax error. The running Python can overrule the grammar."""
    if not code.tree.has_error or (error := compile_error(code.text)) is None:
        return None
    node = code.tree
    while not node.is_error and (bad := [child for child in node.children if child.has_error]):
        node = bad[0]
    # The grammar may give up on a whole class, where Python names the line.
    is_inside = error.lineno and line_of(node) <= error.lineno <= node.end_point[0] + 1
    return error.lineno if is_inside else line_of(node)


def compile_error(text: str) -> SyntaxError | None:
    """Return what the running Python's parser finds wrong with `text`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
    return None


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def children(node: Node | None) -> list[Node]:
    """Return the named children, less comments and line continuations."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def string_value(node: Node) -> str | None:
    """Return the content of a plain string literal."""
    if node.type != "string":
        return None
    inside = node.named_children[1:-1]
    is_plain = all(part.type == "string_content" for part in inside)
    return "".join(map(text_of, inside)) if is_plain else None


def _fit_to_grammar(text: str) -> str:
    """Rewrite, line for line, the valid code that the grammar rejects.

    That is `async` as a name, an exec statement on anything but a name or a string, and a line
    inside brackets that is indented less than its block.
    """
    depth = 0

    def rewritten(token: re.Match[str]) -> str:
        nonlocal depth
        match token[0]:
            case "(" | "[" | "{":
                depth += 1
            case ")" | "]" | "}":
                depth -= 1
            case "\n" if depth > 0:
                return "\n" + " " * 80
            case "async":
                return ASYNC_STAND_IN
            case keyword if keyword.startswith("exec"):
                return 'exec ""; '
        return token[0]

    result = _TOKEN.sub(rewritten, text)
    return result if depth == 0 else text
