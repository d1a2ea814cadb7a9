"""Reads the files that set an environment up: Dockerfiles, shell scripts and CI files."""

import re
from collections.abc import Iterator

import yaml

from tfresolve.scan import known
from tfresolve.scan.documents.prose import stated_version
from tfresolve.scan.documents.shell import Instructions, joined, lines_of, read_installs
from tfresolve.scan.facts import Location, Mention

_FROM = re.compile(r"\s*FROM:?\s+(?:--\S+\s+)*(\S+):([^\s@]+)", re.IGNORECASE)
_EXEC_FORM = re.compile(r'^(\s*RUN\s+)\[(".*")\]\s*$', re.IGNORECASE)
_PYTHON_KEYS = {"python", "python-version", "python_version", "python.version"}
_PYTHON_VERSION = re.compile(r"[23]\.(\d+|x)")


def read_script(path: str, text: str, findings: Instructions) -> None:
    read_installs(lines_of(path, text), "script", findings)


def read_dockerfile(path: str, text: str, findings: Instructions) -> None:
    lines = [(location, _as_shell(line)) for location, line in lines_of(path, text)]
    for location, command in joined(lines):
        if base := _FROM.match(command):
            findings.mentions += (
                Mention(name, stated_version(version), "pip", "dockerfile", False, location)
                for name, version in _versions_of_image(base[1], base[2])
            )
    read_installs(lines, "dockerfile", findings)


def read_ci(path: str, text: str, findings: Instructions) -> None:
    """Read every string of a CI file as shell. Raises `yaml.YAMLError`."""
    for key, scalar in _scalars(text):
        start = scalar.start_mark.line + 1 + (scalar.style in ("|", ">"))
        if key in _PYTHON_KEYS and (version := _PYTHON_VERSION.match(scalar.value)):
            specifier = stated_version(version[0])
            location = Location(path, start)
            findings.mentions.append(Mention("python", specifier, "pip", "ci", False, location))
        elif key not in ("name", "description"):
            read_installs(lines_of(path, scalar.value, start), "ci", findings)


def _as_shell(line: str) -> str:
    """Rewrite Docker's own spellings: `ENV NAME value`, `RUN ["pip", ...]` and lower case."""
    line = _EXEC_FORM.sub(lambda found: found[1] + found[2].replace('",', '" '), line)
    line = re.sub(r"^ENV\s+(\w+)\s+(?=\S)", r"ENV \1=", line)
    return re.sub(r"^run\s", "RUN ", line)


def _versions_of_image(name: str, tag: str) -> Iterator[tuple[str, str]]:
    for image in known.images():
        is_named = any(f"/{name}".endswith(f"/{known_name}") for known_name in image.names)
        if is_named and (found := re.match(image.tag, tag)):
            yield from found.groupdict().items()


def _scalars(text: str) -> Iterator[tuple[str, yaml.ScalarNode]]:
    """Yield each string with the key above it. Nodes keep their lines, and 3.10 stays 3.10."""
    pending = [("", node) for node in yaml.compose_all(text, yaml.SafeLoader)]
    seen: set[int] = set()  # An anchor is read once.
    while pending:
        key, node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.ScalarNode):
            yield key, node
        elif isinstance(node, yaml.MappingNode):
            pending += (
                (k.value if isinstance(k.value, str) else "", v) for k, v in node.value[::-1]
            )
        else:
            pending += ((key, item) for item in node.value[::-1])
