"""Date a repository by the framework's names that its code uses.

Regular expressions and not `ast`: much of that code is Python 2, or has notebook magics in it.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from packaging.version import Version

from tfresolve.inputs.files import InputFile
from tfresolve.knowledge.frameworks import Framework
from tfresolve.parsers.text import decode

MOST_FILES = 3000
MOST_FOLDERS = 3000
LARGEST = {".py": 1 << 20, ".ipynb": 30 << 20}

_SKIPPED = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
_NOT_CODE = re.compile(
    r"""#[^\n]*|'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\"""", re.DOTALL
)
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([\w\s,]*\)|(?:\\\n|[^\n;])+)",
    re.MULTILINE,
)
_ASSIGNMENT = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*([A-Za-z_][\w.]*)[ \t]*$", re.MULTILINE)
_VERSION_TEST = re.compile(r"(el)?if\b.*(version|major|eager|hasattr\(tf|tf_?[12]|tf_keras)", re.I)
_DOTTED = re.compile(r"(?<![\w.])([A-Za-z_]\w*)((?:\.\w+)+)")


@dataclass(frozen=True, order=True)
class Clue:
    gone_in: Version
    origin: str
    name: str


class _RemovedNames:
    def __init__(self, framework: Framework) -> None:
        groups = framework.removed_names.gone_in.items()
        self._gone_in = {name: Version(series) for series, names in groups for name in names}
        self.modules = {name.partition(".")[0] for name in self._gone_in}

    def first_without(self, dotted_name: str) -> Version | None:
        prefixes = accumulate(dotted_name.split("."), "{}.{}".format)
        return min(filter(None, map(self._gone_in.get, prefixes)), default=None)


def clues(folder: Path, root: Path, framework: Framework) -> list[Clue]:
    """Return the first use of each name that a later release lacks, the oldest names first."""
    apis = _RemovedNames(framework)
    found: dict[str, Clue] = {}
    for path in islice(_sources(folder), MOST_FILES):
        for source, places in _code_in(path, apis):
            for line, name in sorted(_names_used(source, apis)):
                if gone_in := apis.first_without(name):
                    found.setdefault(
                        name,
                        Clue(
                            gone_in,
                            f"{InputFile(root, path.absolute()).label}:{places[line]}",
                            name,
                        ),
                    )
    return sorted(found.values(), key=lambda clue: clue.gone_in)


def _sources(folder: Path) -> Iterator[Path]:
    for parent, folders, files in islice(os.walk(folder), MOST_FOLDERS):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        if is_environment and Path(parent) != folder:
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in _SKIPPED)
        yield from (Path(parent, f) for f in sorted(files) if f.endswith((".py", ".ipynb")))


def _code_in(path: Path, apis: _RemovedNames) -> Iterator[tuple[str, list[str]]]:
    """Yield a file's code and a label for each line, unless the file can't matter."""
    try:
        if not path.is_file() or path.stat().st_size > LARGEST.get(path.suffix, 0):
            return
        text = decode(path.read_bytes())
        if not any(module in text for module in apis.modules):
            return
        if path.suffix == ".py":
            yield text, [str(number + 1) for number in range(text.count("\n") + 1)]
            return
        notebook = json.loads(text)
        cells = notebook.get("cells") or notebook["worksheets"][0]["cells"]
        lines = [
            (line, f"cell {position}, line {number}")
            for position, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
            for number, line in enumerate(
                "".join(cell.get("source") or cell.get("input", "")).split("\n"), 1
            )
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return
    yield "\n".join(line for line, _ in lines), [place for _, place in lines]


def _names_used(source: str, apis: _RemovedNames) -> Iterator[tuple[int, str]]:
    """Yield each removed name, with aliases resolved, and its line counted from 0."""
    code = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), source)
    uses: list[tuple[int, str]] = []
    aliases: dict[str, str] = {}

    def bind(alias: str, full: str) -> None:
        # Code that falls back on compat.v1 runs with both, whichever import comes first.
        if full.partition(".")[0] in apis.modules and ".compat." not in aliases.get(alias, ""):
            aliases[alias] = full

    for match in _IMPORT.finditer(code):
        for item in match[2].strip("() ").replace("\\\n", " ").split(","):
            if words := item.split():
                full = f"{match[1]}.{words[0]}" if match[1] else words[0]
                uses.append((match.start(2), full))
                root = full.partition(".")[0]
                bind(*((words[-1], full) if match[1] or len(words) == 3 else (root, root)))
    for match in _ASSIGNMENT.finditer(code):
        head, dot, rest = match[2].partition(".")
        if head in aliases:
            bind(match[1], aliases[head] + dot + rest)
    uses += [(m.start(), aliases[m[1]] + m[2]) for m in _DOTTED.finditer(code) if m[1] in aliases]
    guarded = set(_guarded_lines(code.split("\n")))
    for position, name in uses:
        if apis.first_without(name) and (line := code.count("\n", 0, position)) not in guarded:
            yield line, name


def _guarded_lines(lines: list[str]) -> Iterator[int]:
    """Yield the lines under a test of the version or a `try`: they serve several releases."""
    guards: list[tuple[int, bool]] = []
    for number, line in enumerate(lines):
        if not (text := line.lstrip()):
            continue
        indent = len(line) - len(text)
        goes_on = text.startswith(("else", "elif", "except"))
        guards = [g for g in guards if g[0] < indent or (g[0] == indent and goes_on)]
        if text.startswith("try") or _VERSION_TEST.match(text):
            guards.append((indent, text.startswith("try")))
        if any("import" in text.split() or not imports_only for _, imports_only in guards):
            yield number
