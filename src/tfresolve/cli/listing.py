"""`tfresolve list` and `tfresolve tree`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from tfresolve.cli import bars, console, documents, options
from tfresolve.host import folders
from tfresolve.lock import audit, contents, known_files
from tfresolve.lock.contents import Graph, Need
from tfresolve.model.packages import Package
from tfresolve.workflows import environments
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.session import Session

_BRANCHES = ("├── ", "└── ", "│   ")
_ASCII_BRANCHES = ("|-- ", "`-- ", "|   ")


@click.command("list")
@options.one_lock
@options.as_json
def list_packages(lock: str | None, as_json: bool) -> None:
    """List a lock's packages, with their sources and sizes.

    LOCK is a lock's folder or its name. Default: the one that fits this machine.
    """
    found = environments.find_lock_to_show(Session(Path(), progress=bars.Lines()), lock)
    rows = list(_described(found).values())
    if as_json:
        console.show_json({**_heading(found), "packages": rows})
        return
    sizes = [row["size"] for row in rows if row["size"] is not None]
    cells = [
        [*(row[key] for key in ("name", "version", "manager")), _size(row["size"]), row["source"]]
        for row in rows
    ]
    console.show_columns([["Package", "Version", "Manager", "Download", "Source"], *cells])
    total = f"{found.lock.label} has {len(rows)} packages: {console.size(sum(sizes))}"
    unknown = len(rows) - len(sizes)
    console.say(total + (f", and {unknown} whose size isn't known yet" if unknown else ""))


@click.command("tree")
@options.one_lock
@click.option(
    "--depth", metavar="N", type=click.IntRange(0), help="Show only N levels of dependencies."
)
@options.as_json
def tree(lock: str | None, depth: int | None, as_json: bool) -> None:
    """Show which of a lock's packages need which.

    LOCK is a lock's folder or its name. Default: the one that fits this machine.
    """
    found = environments.find_lock_to_show(Session(Path(), progress=bars.Lines()), lock)
    audit.require_consistent(found.lock)
    graph = contents.graph_of(found.lock)
    roots = contents.roots_of(found.lock, graph)
    if as_json:
        packages = [
            row | {"dependencies": [_reference(d.package, d.constraint) for d in graph[package]]}
            for package, row in _described(found).items()
        ]
        named = [documents.pick(root, "name manager") for root in roots]
        console.show_json({**_heading(found), "roots": named, "packages": packages})
        return
    drawing = _Tree(graph, len(graph) if depth is None else depth)
    for root in roots:
        for line in drawing.lines(Need(root, "")):
            console.show(line)
    if drawing.has_repeats:
        console.show("(*) Its dependencies are shown above.")


class _Tree:
    """Draws packages with their dependencies. Those of each package are drawn only once."""

    def __init__(self, graph: Graph, depth: int) -> None:
        self.has_repeats = False
        self._graph = graph
        self._depth = depth
        self._drawn: set[Package] = set()
        is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        self._branches = _BRANCHES if is_unicode else _ASCII_BRANCHES

    def lines(self, node: Need, level: int = 0) -> Iterator[str]:
        package = node.package
        below = self._graph[package] if level < self._depth else []
        label = f"{package.name} {package.version}" + " (conda)" * (package.manager == "conda")
        label += f" [needs {node.constraint}]" if node.constraint else ""
        if below and package in self._drawn:
            self.has_repeats = True
            yield f"{label} (*)"
            return
        if below:
            self._drawn.add(package)
        yield label
        branch, last_branch, trunk = self._branches
        for dependency in below:
            first, *rest = self.lines(dependency, level + 1)
            is_last = dependency is below[-1]
            yield (last_branch if is_last else branch) + first
            yield from (("    " if is_last else trunk) + line for line in rest)


def _heading(found: LockOnDisk) -> documents.Document:
    return documents.pick(found.lock, "name platform path", path=found.folder.as_posix())


def _described(found: LockOnDisk) -> dict[Package, documents.Document]:
    cache = folders.cache()
    return {
        package: documents.pick(
            package,
            "name version manager source file size",
            source=contents.source_of(package),
            size=known_files.size_of(package, found.root, cache),
        )
        for package in contents.by_name(found.lock)
    }


def _reference(package: Package, constraint: str) -> documents.Document:
    return documents.pick(package, "name manager constraint", constraint=constraint)


def _size(size: int | None) -> str:
    return ("?" if size is None else console.size(size)).rjust(len("Download"))
