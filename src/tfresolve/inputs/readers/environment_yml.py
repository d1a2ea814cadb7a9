"""Read conda's environment files (CEP 24).

They are read as YAML nodes and never built into objects: that keeps line numbers, keeps `3.10` from
becoming 3.1, and makes tags such as `!!python/tuple` harmless.
"""

import re
from dataclasses import replace
from typing import TypeVar

import yaml

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.parsed import ParsedInputs
from tfresolve.inputs.readers import conda_list, requirements_txt, selectors
from tfresolve.model.specs import Spec

S = TypeVar("S", bound=Spec)


def read(file: InputFile, into: ParsedInputs) -> None:
    sections = {key.lower(): node for key, node in _mapping(_compose(file), file).items()}
    if "dependencies" not in sections:
        raise InputError(f"{file.label} has no `dependencies:` list", hint="add one")
    if "name" in sections:
        into.name = into.name or _text(sections["name"], file)
    into.channels += [_text(node, file) for node in _items(sections.get("channels"), file)]
    variables = _mapping(sections["variables"], file) if "variables" in sections else {}
    into.variables += [_variable(name, node, file) for name, node in variables.items()]
    lines = file.text.split("\n")
    for node in _items(sections["dependencies"], file):
        _read_entry(node, file, lines, into)


def _read_entry(
    node: yaml.Node, file: InputFile, lines: list[str], into: ParsedInputs, pip: bool = False
) -> None:
    counts = len(into.pip), len(into.conda)
    platforms = selectors.in_comment(lines[node.start_mark.line])
    key, value = "", node
    if isinstance(node, yaml.MappingNode) and len(node.value) == 1:
        ((key, value),) = _mapping(node, file).items()
    if key.lower() == "pip" and not pip:
        for item in _items(value, file):
            _read_entry(item, file, lines, into, pip=True)
    elif (picked := selectors.in_key(key)) is not None:
        platforms = picked
        _read_entry(value, file, lines, into, pip)
    elif (line := _text(node, file)) and pip:
        requirements_txt.LineReader(into, (file,)).line(line, _origin(node, file))
    elif line:
        conda_list.read_line(line, _origin(node, file), into)
    if platforms is not None:
        into.pip[counts[0] :] = _only_on(platforms, into.pip[counts[0] :])
        into.conda[counts[1] :] = _only_on(platforms, into.conda[counts[1] :])


def _only_on(platforms: tuple[str, ...], specs: list[S]) -> list[S]:
    return [replace(spec, platforms=platforms) for spec in specs if platforms]


def _variable(name: str, node: yaml.Node, file: InputFile) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"{_origin(node, file)}: {name!r} can't name a variable", hint="rename it")
    return f"{name}={_text(node, file)}"


def _compose(file: InputFile) -> yaml.Node | None:
    try:
        return yaml.compose(file.text.expandtabs(4), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{file.label}{f':{mark.line + 1}' if mark else ''}: this isn't valid YAML",
            details=[getattr(error, "problem", None) or str(error).splitlines()[0]],
            hint="check the indentation there, and that each entry starts with '- '",
        ) from None


def _mapping(node: yaml.Node | None, file: InputFile) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        where = _origin(node, file) if node else file.label
        raise InputError(f"{where}: `key: value` lines should stand here", hint="check the file")
    entries: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = _text(key, file)
        if name in entries:
            raise InputError(f"{_origin(key, file)}: `{name}` appears twice", hint="merge the two")
        entries[name] = value
    return entries


def _items(node: yaml.Node | None, file: InputFile) -> list[yaml.Node]:
    if node is None or node.value == "":
        return []
    if not isinstance(node, yaml.SequenceNode):
        raise InputError(
            f"{_origin(node, file)}: a list should stand here", hint="start each entry with '- '"
        )
    return list(node.value)


def _text(node: yaml.Node, file: InputFile) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise InputError(
            f"{_origin(node, file)}: plain text should stand here",
            hint="write an entry as `- numpy=1.19`, with no colon",
        )
    return str(node.value).strip()


def _origin(node: yaml.Node, file: InputFile) -> str:
    return f"{file.label}:{node.start_mark.line + 1}"
