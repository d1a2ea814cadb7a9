"""`tfresolve cache`."""

import os
from pathlib import Path

import click

from tfresolve.cli import console, options
from tfresolve.files import remove_tree
from tfresolve.host.folders import cache_dir, environments_dir
from tfresolve.sources.cache import Cache


@click.group("cache")
def command() -> None:
    """Show or shrink the cache."""


@command.command("dir")
def show_folder() -> None:
    """Print where it is."""
    console.show(str(cache_dir()))


@command.command("size")
@options.as_json
def show_size(as_json: bool) -> None:
    """Print how much it holds."""
    cache = Cache(cache_dir())
    seen: set[tuple[int, int]] = set()
    sizes = {
        "environments": _size([environments_dir()], seen),
        "downloads": _size(cache.refetchable, seen),
    }
    if as_json:
        console.show_json({**sizes, "total": sum(sizes.values())})
        return
    for name, size in {**sizes, "total": sum(sizes.values())}.items():
        console.show(f"{name:<13}{size / 1e6:>9,.1f} MB")


@command.command("prune")
@click.option("--environments", is_flag=True, help="Also remove tfresolve's own environments.")
def prune(environments: bool) -> None:
    """Remove all that can be fetched again. Environments keep working."""
    cache = Cache(cache_dir())
    seen: set[tuple[int, int]] = set()
    folders = [*cache.refetchable, *([environments_dir()] if environments else [])]
    if not environments:
        _size([environments_dir()], seen)  # What they link to stays on the disk.
    freed = _size(folders, seen)
    for folder in folders:
        remove_tree(folder)
    console.tell(f"Removed {freed / 1e6:,.1f} MB")


def _size(folders: list[Path], seen: set[tuple[int, int]]) -> int:
    """Return the bytes in some folders. A file with several hard links counts once."""
    total = 0
    for parent, _, names in (entry for folder in folders for entry in os.walk(folder)):
        for status in (Path(parent, name).lstat() for name in names):
            if (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                total += status.st_size
    return total
