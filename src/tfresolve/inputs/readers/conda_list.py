"""Read what `conda list --export` prints. The conda lines of an environment file have that form."""

import re

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import ParsedInputs, conda_spec, pip_spec
from tfresolve.parsers.lines import without_comment

_EXPORTED = re.compile(r"([\w.-]+)=([^\s=]+)=([^\s=]+)")
_PACKAGE_FILE = re.compile(r".*/([^/]+)-([^/-]+)-([^/-]+)\.(?:conda|tar\.bz2)(?:#\w*)?")


def recognises(text: str) -> bool:
    lines = [line for _, line in _lines(text)]
    exported = sum(bool(_EXPORTED.fullmatch(line)) for line in lines)
    return "@EXPLICIT" in lines or exported * 2 > len(lines) or "conda create --name" in text


def read(file: InputFile, into: ParsedInputs) -> None:
    for number, line in _lines(file.text):
        origin = f"{file.label}:{number}"
        if package := _PACKAGE_FILE.fullmatch(line):
            read_line("=".join(package.groups()), origin, into)
        elif "://" in line:
            raise InputError(f"{origin}: this isn't a conda package's URL", hint="correct it")
        elif line != "@EXPLICIT":
            read_line(line, origin, into)


def read_line(line: str, origin: str, into: ParsedInputs) -> None:
    exported = _EXPORTED.fullmatch(line)
    if exported and exported[3] in ("pypi_0", "<pip>", "dev_0"):
        into.pip.append(pip_spec(f"{exported[1]}=={exported[2]}", origin))
    else:
        into.conda.append(conda_spec(line, origin))


def _lines(text: str) -> list[tuple[int, str]]:
    stripped = (without_comment(line).lstrip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]
