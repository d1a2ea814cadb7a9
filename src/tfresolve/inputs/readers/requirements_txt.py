"""Read pip's requirements files. The other formats' pip entries are read as lines of one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import ParsedInputs, located, pip_spec
from tfresolve.inputs.readers import direct, project_files
from tfresolve.model.urls import without_secrets
from tfresolve.parsers.lines import without_comment

_CREDENTIALS = re.compile(r"://[^/\s]*@")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_TRAILING_OPTIONS = re.compile(r"\s--(hash|global-option|install-option|config-settings)\b.*")
# conda's single `=`, and `~=4`.
_SLIPS = (
    (re.compile(r"^([\w.\[\],-]+)\s*=(?!=)\s*(?=\d)"), r"\1=="),
    (re.compile(r"~=\s*(\d+)(?![\w.])"), r"==\1.*"),
)
_WITHOUT_EFFECT = {
    *("--allow-all-external", "--allow-external", "--allow-unverified", "--no-binary"),
    *("--no-cache-dir", "--no-deps", "--no-index", "--only-binary", "--pre", "--prefer-binary"),
    *("--require-hashes", "--upgrade", "--use-feature", "-U"),
}


def read(file: InputFile, into: ParsedInputs) -> None:
    LineReader(into, (file,)).read()


def without_slips(line: str) -> str:
    """Correct the typing slips that pip rejects, but that have only one meaning."""
    for slip, meant in _SLIPS:
        line = slip.sub(meant, line)
    return line


class LineReader:
    """Reads lines as pip does. `chain` is their file, after those that included it."""

    def __init__(
        self, into: ParsedInputs, chain: tuple[InputFile, ...], as_constraints: bool = False
    ) -> None:
        self._into = into
        self._chain = chain
        self._as_constraints = as_constraints
        self._folder = chain[-1].path.parent if chain else Path()

    def read(self) -> None:
        file = self._chain[-1]
        self.lines((line, f"{file.label}:{number}") for number, line in _logical_lines(file.text))

    def lines(self, lines: Iterable[tuple[str, str]]) -> None:
        for line, origin in lines:
            self.line(line, origin)

    def line(self, line: str, origin: str) -> None:
        line = _TRAILING_OPTIONS.sub("", line).strip()
        line = _CREDENTIALS.sub(lambda found: self._expanded(found[0], origin), line)
        if option := _OPTION.fullmatch(line):
            self._option(option[1], option[2].strip("'\""), origin)
        elif direct.is_direct(line):
            self._direct(line, origin)
        else:
            specs = self._into.constraints if self._as_constraints else self._into.pip
            specs.append(pip_spec(without_slips(line), origin))

    def _expanded(self, credentials: str, origin: str) -> str:
        """Fill in `${NAME}`. That is done only in credentials, which are never recorded."""
        environ = self._into.environ

        def value(variable: re.Match[str]) -> str:
            if environ is None:
                return variable[1]
            if variable[1] not in environ:
                message = located(origin, f"the variable {variable[1]} isn't set")
                raise InputError(message, hint="set it, and lock again")
            return quote(environ[variable[1]], safe=":")

        return re.sub(r"\$\{(\w+)\}", value, credentials)

    def _direct(self, line: str, origin: str) -> None:
        folder = direct.read(line, origin, self._folder, self._into)
        if folder is None or (self._into.root / folder).resolve() in self._into.projects:
            return
        self._into.projects.add((self._into.root / folder).resolve())
        self._into.change(
            "only their dependencies are locked; add them with `pip install -e`", line
        )
        lines = project_files.lines_of_folder(folder, origin, self._into, direct.extras_of(line))
        LineReader(self._into, (InputFile(self._into.root, folder / "setup.py"),)).lines(lines)

    def _option(self, name: str, value: str, origin: str) -> None:
        if name in ("-r", "--requirement", "-c", "--constraint"):
            self._include(value, self._as_constraints or name in ("-c", "--constraint"), origin)
        elif name in ("-e", "--editable"):
            self._direct(value, origin)
        elif name in ("-i", "--index-url"):
            self._into.index_url = value
        elif name == "--extra-index-url":
            self._into.extra_indexes.append(value)
        elif name in ("-f", "--find-links"):
            self._into.find_links.append(value if "://" in value else str(self._folder / value))
        elif name == "--trusted-host":
            self._into.trusted_hosts.append(value)
        elif name in _WITHOUT_EFFECT:
            self._into.change("ignored, as they have no effect on a lock", name)
        else:
            raise InputError(
                located(origin, f"{name} {without_secrets(value)} isn't an option of pip's files"),
                hint="remove the line",
            )

    def _include(self, name: str, as_constraints: bool, origin: str) -> None:
        path = self._folder / name.removeprefix("file:").replace("\\", "/")
        file = InputFile(self._into.root, path)
        if file.location.resolve() in (earlier.location.resolve() for earlier in self._chain):
            raise InputError(f"{origin}: {name} includes itself", hint="remove that line")
        if not file.location.is_file():
            shown = without_secrets(name)
            raise InputError(f"{origin}: there is no file {shown}", hint="correct that line")
        LineReader(self._into, (*self._chain, file), as_constraints).read()


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines without comments and joined at backslashes, each with its first number."""
    start, parts = 0, []
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = without_comment(raw)
        start = start or number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(parts).strip():
                yield start, joined
            start, parts = 0, []
