"""Merge the walks of a library's releases into the text of its table.

`walk_api.py` describes a walk, and `tfresolve.knowledge.api_tables` a table.
"""

import json
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import Any

from tfresolve.knowledge.api_tables import BASES, CONSTRUCTOR, ROOT, UNKNOWN, Library, Release

Node = dict[str, Any]
Walk = dict[str, Any]
# A module that is left behind only to say that it has gone.
REMOVED = re.compile(r"(Import|ModuleNotFound)Error.*(is deprecated|(was|been|has) (re)?moved)")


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
    for index in sorted(reachable(nodes).difference(names)):
        assign(index, "".join(nodes[index]["name"].replace(",", "").split()))
    return names


def import_path(library: Library, node: Node) -> str | None:
    path = node["name"]
    is_public = path.partition(".")[0] in library.modules and "._" not in path
    return path if is_public and "bases" not in node else None


def is_submodule(nodes: list[Node], parent: Node, member: str, meaning: int | str) -> bool:
    child = nodes[meaning] if isinstance(meaning, int) else {}
    return "bases" not in child and child.get("name") == f"{parent['name']}.{member}"


def reachable(nodes: list[Node], internal: Collection[str] = ()) -> set[int]:
    """Return the nodes that a path with no internal part leads to, and their base classes.

    Such a path may enter an internal module, as `tf.nn` once did. From there it goes on only to
    classes and submodules, since that module's own imports lead everywhere.
    """
    found, waiting = {0}, [0]
    while waiting:
        node = nodes[waiting.pop()]
        parts = node["name"].split(".")
        # TensorFlow's generated `api` modules hold nothing but public names.
        is_public = "api" in parts or not any(part in internal for part in parts)
        children = {
            index
            for member, meanings in node["members"].items()
            for index in meanings
            if isinstance(index, int) and member not in internal
            if is_public or "bases" in nodes[index] or is_submodule(nodes, node, member, index)
        }
        children = children.union(node.get("bases", ())) - found
        found |= children
        waiting += children
    return found


def drop_needless_unknowns(library: Library, walk: Walk) -> None:
    """Drop the meaning "not looked into" from a name of which more is known.

    That is a module that fails to import in order to say that it was removed, or one that was read
    by another route than the one that failed or led into another package.
    """
    for node in walk["nodes"]:
        for member, meanings in node["members"].items():
            error = walk["failures"].get(f"{node['name']}.{member}", "")
            is_known = len(meanings) > 1 and (error or library.follow)
            if "" in meanings and (is_known or REMOVED.match(error)):
                meanings.remove("")


def drop_internal_detail(library: Library, nodes: list[Node]) -> None:
    """Leave internal modules only their names and submodules, which keeps the table small."""
    public = reachable(nodes, library.internal)
    for index, node in enumerate(nodes):
        if index in public:
            continue
        for member, meanings in node["members"].items():
            if not all(is_submodule(nodes, node, member, meaning) for meaning in meanings):
                meanings[:] = [""]


def entries(library: Library, walk: Walk) -> Iterator[tuple[str, str, str]]:
    """Yield each node's name with each of its members and that member's meaning."""
    nodes = walk["nodes"]
    drop_needless_unknowns(library, walk)
    drop_internal_detail(library, nodes)
    names = name_nodes(library, nodes)
    for index, name in names.items():
        node = nodes[index]
        if "bases" in node:
            yield name, CONSTRUCTOR, node["call"] or UNKNOWN
            if bases := [names[base] for base in node["bases"] if nodes[base]["members"]]:
                yield name, BASES, ",".join(bases)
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


def merge(library: Library, releases: list[Release], walks: Iterable[Walk]) -> str:
    table: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for position, walk in enumerate(walks):
        for node, member, meaning in sorted(set(entries(library, walk))):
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
