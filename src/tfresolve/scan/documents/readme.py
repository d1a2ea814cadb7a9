"""Reads a README: its prose, lists, tables, badges and code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tfresolve.scan import known
from tfresolve.scan.documents.commands import read_commands
from tfresolve.scan.documents.prose import versions_in
from tfresolve.scan.documents.shell import Instructions, Line, lines_of, read_installs
from tfresolve.scan.facts import Location, Mention, SystemNeed
from tfresolve.scan.git_sources import linked_in

_LONGEST_LINE = 5000  # A longer one is an embedded image.
_BADGE = re.compile(r"shields\.io/badge/([^\s\"')?/]+)-[^\s\"')?/-]+")
_URL = re.compile(r"\b\w+://\S+", re.ASCII)
_DOWNLOAD = re.compile(r"(?i)download(?!s)|\b(wget|curl|gdown)\b|下载|drive\.google|dropbox|zenodo")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_TAG_AROUND_CODE = re.compile(r"</?pre\b[^<>]*>|<br ?/?>", re.IGNORECASE)
_MARKUP = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+|\s?<\w+://[^<>]*>|`_+|[`*]{2}|`")
_QUOTED = re.compile(r"`([^`]+)`")
_BARE_VERSION = re.compile(r"[>=v ]{0,3}\d+\.[\dx][\dx.]*\+?")
_OPTION = r" --?\w\S*( (?!(to|and|for|in)\b)[^-\s]\S*)?"
_IN_A_SENTENCE = re.compile(
    r"(?!.*\b(uv|poetry|pipenv) run )[^=&;|]{0,400}?"
    r"(?i:\b(run|launch|execute|type|use|using)( the)?( command)?:?) "
    rf"(?P<command>python[\d.]* \S+\.py({_OPTION}| \S*[./]\w+)*+)[.,]?($| [a-z]+ [a-z]+)"
)
_SCRIPT = re.compile(
    r"(?<![\w./-])([\w./-]+\.(?:py|ipynb))\b|\bpython[\d.]*\s+-m\s+([\w.]+)", re.ASCII
)


@dataclass(frozen=True)
class _Passage:
    line: int
    text: str
    kind: Literal["prose", "code", "both"] = "both"


def read_readme(path: str, text: str, findings: Instructions) -> None:
    text = "\n".join(line[:_LONGEST_LINE] for line in text.split("\n"))
    findings.scripts += ((path, script) for script in scripts_named(text))
    is_markdown = not path.lower().endswith((".rst", ".txt"))
    passages = list(_markdown(text) if is_markdown else _plain(text))
    passages += _badges(text)
    before = len(findings.mentions)
    lines = [(Location(path, p.line), p.text) for p in passages if p.kind != "prose"]
    read_installs(lines, "readme", findings)
    findings.commands += (commands := list(read_commands(map(_without_its_sentence, lines))))
    findings.system_needs += (SystemNeed("program", c.words[0], c.location) for c in commands)
    findings.libraries |= known.library_modules().intersection(re.findall(r"\w+", text.lower()))
    findings.downloads += (line for line in lines_of(path, text) if _DOWNLOAD.search(line[1]))
    findings.git_sources += linked_in(path, text)
    installed = {(m.name, m.location.line) for m in findings.mentions[before:]}
    for passage in passages:
        if passage.kind != "code" and not passage.text.endswith("\\"):
            findings.mentions += (
                Mention(name, specifier, "pip", "readme", False, Location(path, passage.line))
                for name, specifier in versions_in(_URL.sub("", passage.text).strip())
                if (name, passage.line) not in installed
            )


def _without_its_sentence(line: Line) -> Line:
    """Return only the command of a sentence that ends in one, or goes on in plain words."""
    found = _IN_A_SENTENCE.match(line[1])
    return (line[0], found["command"].rstrip(".,")) if found else line


def scripts_named(text: str) -> Iterator[str]:
    """Yield the paths of the Python files that a README runs or names, as it writes them."""
    for path, module in _SCRIPT.findall(text.replace("\\_", "_")):
        if path:
            yield path
        else:
            yield from (module.replace(".", "/") + end for end in (".py", "/__main__.py"))


def _markdown(text: str) -> Iterator[_Passage]:
    header: list[str] = []
    row: list[str] | None = None
    line = 0
    for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text):
        line = token.map[0] + 1 if token.map else line
        match token.type:
            case "fence" | "code_block":
                yield from _plain(token.content, line + (token.type == "fence"))
            case "html_block":
                yield from _html(token.content, line)
            case "table_open":
                header = []
            case "tr_open":
                row = []
            case "tr_close" if row is not None:
                yield from _table_row(line, header, row)
                header, row = header or row, None
            case "inline" if row is not None:
                passages = list(_inline(line, token.children or []))
                row.append(" ".join(p.text for p in passages if p.kind != "code"))
                yield from (passage for passage in passages if passage.kind == "code")
            case "inline":
                yield from _inline(line, token.children or [])


def _html(text: str, start: int) -> Iterator[_Passage]:
    for number, line in enumerate(text.split("\n"), start):
        for part in _TAG_AROUND_CODE.split(line):
            yield from _plain(_TAG.sub(" ", part), number)


def _inline(line: int, tokens: Sequence[Token]) -> Iterator[_Passage]:
    """Yield each line's text with no markup and nothing struck out, and its code spans."""
    text, is_struck, has_code = "", False, False
    for token in (*tokens, Token("softbreak", "", 0)):
        if token.type in ("softbreak", "hardbreak"):
            yield _Passage(line, text, "prose" if has_code else "both")
            line, text, has_code = line + 1, "", False
        elif token.type in ("s_open", "s_close"):
            is_struck = token.type == "s_open"
        elif token.type in ("text", "code_inline") and not is_struck:
            text += token.content
            if token.type == "code_inline":
                has_code = True
                yield _Passage(line, token.content, "code")
        elif token.type == "html_inline" and _TAG_AROUND_CODE.match(token.content):
            yield _Passage(line, text, "prose" if has_code else "both")
            text, has_code = "", False
        elif token.type == "html_inline":
            text += " "


def _table_row(line: int, header: list[str], row: list[str]) -> Iterator[_Passage]:
    """Read a row from left to right, and each bare version under its column's name."""
    yield _Passage(line, " | ".join(row), "prose")
    for name, cell in zip(header, row, strict=False):
        if _BARE_VERSION.fullmatch(cell):
            yield _Passage(line, f"| {name} {cell}", "prose")


def _plain(text: str, start: int = 1) -> Iterator[_Passage]:
    for number, line in enumerate(text.split("\n"), start):
        quoted = _QUOTED.findall(line)
        yield _Passage(number, _MARKUP.sub("", line).rstrip(), "prose" if quoted else "both")
        yield from (_Passage(number, code, "code") for code in quoted)


def _badges(text: str) -> Iterator[_Passage]:
    for number, line in enumerate(text.split("\n"), 1):
        for label in _BADGE.findall(line):
            words = unquote(label).replace("--", "-").replace("_", " ")
            yield _Passage(number, re.sub(r"\s?\|\s?", ", ", words), "prose")
