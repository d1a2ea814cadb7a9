"""pip's requirements files. The other formats' pip entries are read as lines of one."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from tfresolve.errors import InputError
from tfresolve.inputs import direct, projects
from tfresolve.inputs.declared import Declared, located, pip_spec
from tfresolve.inputs.text import label, read_text
from tfresolve.model.urls import without_secrets
from tfresolve.parsers.lines import without_comment

_LOGIN = re.compile(r"://[^/\s]*@")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_TRAILING_OPTIONS = re.compile(r"\s--(hash|global-option|install-option|config-settings)\b.*")
# pip rejects these, but they have only one meaning: conda's single `=`, and `~=4`.
_SLIPS = (
    (re.compile(r"^([\w.\[\],-]+)\s*=(?!=)\s*(?=\d)"), r"\1=="),
    (re.compile(r"~=\s*(\d+)(?![\w.])"), r"==\1.*"),
)
_WITHOUT_EFFECT = {
    *("--allow-all-external", "--allow-external", "--allow-unverified", "--no-binary"),
    *("--no-cache-dir", "--no-deps", "--no-index", "--only-binary", "--pre", "--prefer-binary"),
    *("--require-hashes", "--upgrade", "--use-feature", "-U"),
}


def without_slips(line: str) -> str:
    for slip, meant in _SLIPS:
        line = slip.sub(meant, line)
    return line


class Reader:
    def __init__(self, into: Declared, chain: tuple[Path, ...], limits_only: bool = False) -> None:
        """`chain` is this file, after those that led to it."""
        self._into = into
        self._chain = chain
        self._limits_only = limits_only
        self._folder = chain[-1].parent if chain else Path()

    def read(self, text: str) -> None:
        self.lines((line, f"{label(self._chain[-1])}:{n}") for n, line in _logical_lines(text))

    def lines(self, lines: Iterable[tuple[str, str]]) -> None:
        for line, origin in lines:
            self.line(line, origin)

    def line(self, line: str, origin: str) -> None:
        line = _TRAILING_OPTIONS.sub("", line).strip()
        line = _LOGIN.sub(lambda login: self._expanded(login[0], origin), line)
        if option := _OPTION.fullmatch(line):
            self._option(option[1], option[2].strip("'\""), origin)
        elif direct.is_direct(line):
            self._direct(line, origin)
        else:
            specs = self._into.constraints if self._limits_only else self._into.pip
            specs.append(pip_spec(without_slips(line), origin))

    def _expanded(self, login: str, origin: str) -> str:
        """Only in the part of an address that is never recorded."""

        environ = self._into.environ

        def value(variable: re.Match[str]) -> str:
            if environ is None:
                return variable[1]
            if variable[1] not in environ:
                message = located(origin, f"the variable {variable[1]} isn't set")
                raise InputError(message, hint="set it, and lock again")
            return quote(environ[variable[1]], safe=":")

        return re.sub(r"\$\{(\w+)\}", value, login)

    def _direct(self, line: str, origin: str) -> None:
        folder = direct.read(line, origin, self._folder, self._into)
        if folder is None or folder.resolve() in self._into.projects:
            return
        self._into.projects.add(folder.resolve())
        self._into.change(
            "only their dependencies are locked; add them with `pip install -e`", line
        )
        lines = projects.lines_of_folder(folder, origin, self._into, direct.extras_of(line))
        Reader(self._into, (folder / "setup.py",)).lines(lines)

    def _option(self, name: str, value: str, origin: str) -> None:
        if name in ("-r", "--requirement", "-c", "--constraint"):
            self._include(value, self._limits_only or name in ("-c", "--constraint"), origin)
        elif name in ("-e", "--editable"):
            self._direct(value, origin)
        elif name in ("-i", "--index-url"):
            self._into.index_url = value
        elif name == "--extra-index-url":
            self._into.extra_indexes.append(value)
        elif name in ("-f", "--find-links"):
            self._into.find_links.append(
                value if "://" in value else os.fspath(self._folder / value)
            )
        elif name == "--trusted-host":
            self._into.trusted_hosts.append(value)
        elif name in _WITHOUT_EFFECT:
            self._into.change("ignored, as they have no effect on a lock", name)
        else:
            raise InputError(
                located(origin, f"{name} {without_secrets(value)} isn't an option of pip's files"),
                hint="remove the line",
            )

    def _include(self, name: str, limits_only: bool, origin: str) -> None:
        path = self._folder / name.removeprefix("file:").replace("\\", "/")
        if path.resolve() in (earlier.resolve() for earlier in self._chain):
            raise InputError(f"{origin}: {name} includes itself", hint="remove that line")
        if not path.is_file():
            shown = without_secrets(name)
            raise InputError(f"{origin}: there is no file {shown}", hint="correct that line")
        Reader(self._into, (*self._chain, path), limits_only).read(read_text(path))


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, and joined at backslashes; numbered by where each begins."""
    start, parts = 0, []
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = without_comment(raw)
        start = start or number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(parts).strip():
                yield start, joined
            start, parts = 0, []
