"""pip's requirements files, which are also the syntax of an environment's `pip:` block."""

import re
from collections.abc import Iterator
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.inputs.declared import Declared, pip_spec
from tfresolve.inputs.text import label, read_text
from tfresolve.sources.addresses import without_secrets

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_TRAILING_OPTIONS = re.compile(r"\s--(hash|global-option|install-option|config-settings)\b.*")
_WITHOUT_EFFECT = {
    "--no-binary",
    "--no-cache-dir",
    "--only-binary",
    "--pre",
    "--prefer-binary",
    "--require-hashes",
    "--trusted-host",
    "--upgrade",
    "--use-feature",
    "-U",
}


def read(path: Path, text: str, into: Declared) -> None:
    Reader(into, (path,)).read(text)


class Reader:
    def __init__(self, into: Declared, chain: tuple[Path, ...], limits_only: bool = False) -> None:
        """`chain` is this file, after those that led to it."""
        self._into = into
        self._chain = chain
        self._limits_only = limits_only

    def read(self, text: str) -> None:
        for number, line in _logical_lines(text):
            self.line(line, f"{label(self._chain[-1])}:{number}")

    def line(self, line: str, origin: str) -> None:
        if option := _OPTION.fullmatch(line):
            self._option(option[1], option[2].strip("'\""), origin)
        else:
            specs = self._into.constraints if self._limits_only else self._into.pip
            specs.append(pip_spec(_TRAILING_OPTIONS.sub("", line), origin))

    def _option(self, name: str, value: str, origin: str) -> None:
        if name in ("-r", "--requirement", "-c", "--constraint"):
            self._include(value, self._limits_only or name in ("-c", "--constraint"), origin)
        elif name in ("-i", "--index-url"):
            self._into.index_url = value
        elif name == "--extra-index-url":
            self._into.extra_indexes.append(value)
        elif name in _WITHOUT_EFFECT:
            self._into.notes.append(f"{origin}: {name} has no effect on a lock")
        else:
            raise InputError(
                f"{origin}: {name} {without_secrets(value)} can't be locked",
                hint="remove the line, and ask for releases that an index has",
            )

    def _include(self, name: str, limits_only: bool, origin: str) -> None:
        path = self._chain[-1].parent / name.removeprefix("file:").replace("\\", "/")
        if path.resolve() in (earlier.resolve() for earlier in self._chain):
            raise InputError(f"{origin}: {name} includes itself", hint="remove that line")
        if not path.is_file():
            raise InputError(f"{origin}: there is no file {name}", hint="correct that line")
        Reader(self._into, (*self._chain, path), limits_only).read(read_text(path))


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, and joined at backslashes; numbered by where each begins."""
    start, parts = 0, []
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", raw).rstrip()
        start = start or number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(parts).strip():
                yield start, joined
            start, parts = 0, []
