"""conda's environment files (CEP 24).

They are read as YAML nodes and never built into objects: that keeps line numbers, keeps `3.10` from
becoming 3.1, and makes tags such as `!!python/tuple` harmless.
"""

import re
from pathlib import Path

import yaml

from tfresolve.errors import InputError
from tfresolve.inputs import requirements_txt
from tfresolve.inputs.declared import Declared, conda_spec
from tfresolve.inputs.text import label

_KEY = re.compile(r"^\s*[\"']?(dependencies|channels|name)[\"']?\s*:", re.MULTILINE | re.IGNORECASE)
_SINGLE_EQUALS = re.compile(r"^([\w.\[\],-]+)\s*=(?!=)\s*(?=\d)")


def recognises(text: str) -> bool:
    return bool(_KEY.search(text))


def read(path: Path, text: str, into: Declared) -> None:
    sections = _mapping(_compose(path, text), path)
    if "dependencies" not in sections:
        raise InputError(f"{label(path)} has no `dependencies:` list", hint="add one")
    if "name" in sections:
        into.name = into.name or _text(sections["name"], path)
    into.channels += [_text(node, path) for node in _items(sections.get("channels"), path)]
    if "variables" in sections:
        into.notes.append(f"{_origin(sections['variables'], path)}: `variables` aren't locked")
    for node in _items(sections["dependencies"], path):
        if isinstance(node, yaml.MappingNode) and list(_mapping(node, path)) == ["pip"]:
            _read_pip_block(_mapping(node, path)["pip"], path, into)
        elif spec := _text(node, path):
            into.conda.append(conda_spec(spec, _origin(node, path)))


def _read_pip_block(block: yaml.Node, path: Path, into: Declared) -> None:
    reader = requirements_txt.Reader(into, (path,))
    for node in _items(block, path):
        if line := _text(node, path):
            # Next to conda's specs, people write conda's single `=` for pip too.
            reader.line(_SINGLE_EQUALS.sub(r"\1==", line), _origin(node, path))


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
        raise InputError(f"{label(path)} isn't an environment file", hint="check the path")
    entries: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = _text(key, path).lower()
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
