"""conda's environment files (CEP 24).

They are read as YAML nodes and never built into objects: that keeps line numbers, keeps `3.10` from
becoming 3.1, and makes tags such as `!!python/tuple` harmless.
"""

import re
from dataclasses import replace
from pathlib import Path

import yaml

from tfresolve.errors import InputError
from tfresolve.inputs import conda_list, requirements_txt, selectors
from tfresolve.inputs.declared import Declared
from tfresolve.inputs.text import label


def read(path: Path, text: str, into: Declared) -> None:
    sections = {key.lower(): node for key, node in _mapping(_compose(path, text), path).items()}
    if "dependencies" not in sections:
        raise InputError(f"{label(path)} has no `dependencies:` list", hint="add one")
    if "name" in sections:
        into.name = into.name or _text(sections["name"], path)
    into.channels += [_text(node, path) for node in _items(sections.get("channels"), path)]
    variables = _mapping(sections["variables"], path) if "variables" in sections else {}
    into.variables += [_variable(name, node, path) for name, node in variables.items()]
    lines = text.split("\n")
    for node in _items(sections["dependencies"], path):
        _read_entry(node, path, lines, into)


def _read_entry(
    node: yaml.Node, path: Path, lines: list[str], into: Declared, pip: bool = False
) -> None:
    counts = len(into.pip), len(into.conda)
    platforms = selectors.in_comment(lines[node.start_mark.line])
    key, value = "", node
    if isinstance(node, yaml.MappingNode) and len(node.value) == 1:
        ((key, value),) = _mapping(node, path).items()
    if key.lower() == "pip" and not pip:
        for item in _items(value, path):
            _read_entry(item, path, lines, into, pip=True)
    elif (picked := selectors.in_key(key)) is not None:
        platforms = picked
        _read_entry(value, path, lines, into, pip)
    elif (line := _text(node, path)) and pip:
        requirements_txt.Reader(into, (path,)).line(line, _origin(node, path))
    elif line:
        conda_list.read_line(line, _origin(node, path), into)
    for specs, count in zip((into.pip, into.conda), counts, strict=True):
        if platforms is not None:
            specs[count:] = [replace(s, platforms=platforms) for s in specs[count:] if platforms]


def _variable(name: str, node: yaml.Node, path: Path) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"{_origin(node, path)}: {name!r} can't name a variable", hint="rename it")
    return f"{name}={_text(node, path)}"


def _compose(path: Path, text: str) -> yaml.Node | None:
    try:
        return yaml.compose(text.expandtabs(4), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{label(path)}{f':{mark.line + 1}' if mark else ''}: this isn't valid YAML",
            details=[getattr(error, "problem", None) or str(error).splitlines()[0]],
            hint="check the indentation there, and that each entry starts with '- '",
        ) from None


def _mapping(node: yaml.Node | None, path: Path) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        where = _origin(node, path) if node else label(path)
        raise InputError(f"{where}: `key: value` lines should stand here", hint="check the file")
    entries: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = _text(key, path)
        if name in entries:
            raise InputError(f"{_origin(key, path)}: `{name}` appears twice", hint="merge the two")
        entries[name] = value
    return entries


def _items(node: yaml.Node | None, path: Path) -> list[yaml.Node]:
    if node is None or node.value == "":
        return []
    if not isinstance(node, yaml.SequenceNode):
        raise InputError(
            f"{_origin(node, path)}: a list should stand here", hint="start each entry with '- '"
        )
    return list(node.value)


def _text(node: yaml.Node, path: Path) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise InputError(
            f"{_origin(node, path)}: plain text should stand here",
            hint="write an entry as `- numpy=1.19`, with no colon",
        )
    return str(node.value).strip()


def _origin(node: yaml.Node, path: Path) -> str:
    return f"{label(path)}:{node.start_mark.line + 1}"
