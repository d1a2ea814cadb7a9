"""What `conda list --export` prints, and the line of an environment file that has that form."""

import re
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.inputs.declared import Declared, conda_spec, pip_spec
from tfresolve.inputs.text import label
from tfresolve.parsers.lines import without_comment

_EXPORTED = re.compile(r"([\w.-]+)=([^\s=]+)=([^\s=]+)")
_PACKAGE_FILE = re.compile(r".*/([^/]+)-([^/-]+)-([^/-]+)\.(?:conda|tar\.bz2)(?:#\w*)?")


def recognises(text: str) -> bool:
    lines = [line for _, line in _lines(text)]
    exported = sum(bool(_EXPORTED.fullmatch(line)) for line in lines)
    return "@EXPLICIT" in lines or exported * 2 > len(lines) or "conda create --name" in text


def read(path: Path, text: str, into: Declared) -> None:
    for number, line in _lines(text):
        origin = f"{label(path)}:{number}"
        if package := _PACKAGE_FILE.fullmatch(line):
            read_line("=".join(package.groups()), origin, into)
        elif "://" in line:
            raise InputError(f"{origin}: this isn't a conda package's address", hint="correct it")
        elif line != "@EXPLICIT":
            read_line(line, origin, into)


def read_line(line: str, origin: str, into: Declared) -> None:
    exported = _EXPORTED.fullmatch(line)
    if exported and exported[3] in ("pypi_0", "<pip>", "dev_0"):
        into.pip.append(pip_spec(f"{exported[1]}=={exported[2]}", origin))
    else:
        into.conda.append(conda_spec(line, origin))


def _lines(text: str) -> list[tuple[int, str]]:
    stripped = (without_comment(line).lstrip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]
