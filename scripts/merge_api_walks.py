"""Merge the walks of a library's releases into the text of its table.

`walk_api.py` describes a walk, and `tfresolve.knowledge.api_tables` a table.
"""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from tfresolve.knowledge.api_tables import BASES, CONSTRUCTOR, ROOT, UNKNOWN, Library, Release

Node = dict[str, Any]


def name_nodes(library: Library, nodes: list[Node]) -> dict[int, str]:
    """Return a name for each node that tends to stay the same from one release to the next.

    A module keeps its import path if that is public. Anything else gets its shortest public path,
    and a base class that has none gets its own name.
    """
    names = {0: ROOT}
    taken = set()

    def assign(index: int, name: str) -> None:
        while name in taken:
            name += "'"
        taken.add(name)
        names[index] = name

    waiting = deque([0])
    while waiting:
        parent = waiting.popleft()
        for member, meanings in sorted(nodes[parent]["members"].items()):
            for index in meanings:
                if isinstance(index, int) and index not in names:
                    path = f"{names[parent]}.{member}".lstrip(".")
                    assign(index, import_path(library, nodes[index]) or path)
                    waiting.append(index)
    for index, node in enumerate(nodes):
        if index not in names:
            assign(index, "".join(node["name"].replace(",", "").split()))
    return names


def import_path(library: Library, node: Node) -> str | None:
    # TensorFlow 1.15 to 2.1 keep their modules in tensorflow_core.
    path = node["name"].replace("tensorflow_core", "tensorflow")
    is_public = path.partition(".")[0] in library.modules and "._" not in path
    return path if is_public and "bases" not in node else None


def entries(library: Library, nodes: list[Node]) -> Iterator[tuple[str, str, str]]:
    """Yield each node's name with each of its members and that member's meaning."""
    names = name_nodes(library, nodes)
    for index, node in enumerate(nodes):
        name = names[index]
        if "bases" in node:
            yield name, CONSTRUCTOR, node["call"] or UNKNOWN
            if bases := [names[base] for base in node["bases"] if nodes[base]["members"]]:
                yield name, BASES, ",".join(bases)
        elif not node["members"]:
            yield name, CONSTRUCTOR, UNKNOWN  # So that an empty module has a line.
        for member, meanings in node["members"].items():
            for meaning in meanings:
                if isinstance(meaning, int):
                    yield name, member, f">{names[meaning]}"
                else:
                    yield name, member, meaning if meaning.startswith("(") else UNKNOWN


def format_ranges(positions: list[int]) -> str:
    """Return ascending positions in the form `0-4,9`."""
    runs = groupby(enumerate(positions), key=lambda pair: pair[1] - pair[0])
    spans = ([position for _, position in run] for _, run in runs)
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def merge(library: Library, releases: list[Release], walks: Iterable[list[Node]]) -> str:
    table: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for position, nodes in enumerate(walks):
        for node, member, meaning in sorted(set(entries(library, nodes))):
            table[node][member][meaning].append(position)
    header = {"releases": [[str(r.version), str(r.date), str(r.first_date)] for r in releases]}
    lines = [json.dumps(header)]
    for node, members in sorted(table.items()):
        cells = (
            " ".join([member, *(f"{m} {format_ranges(where)}" for m, where in meanings.items())])
            for member, meanings in sorted(members.items())
        )
        lines.append("\t".join([node, *cells]))
    return "\n".join(lines) + "\n"
