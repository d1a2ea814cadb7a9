"""`tfresolve cache`."""

import re
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, date, datetime

import click

from tfresolve.cli import bars, console, options
from tfresolve.host import folders
from tfresolve.host.folders import cache_dir
from tfresolve.install import disk_usage, jobs
from tfresolve.install.disk_usage import Item, Kind
from tfresolve.sources.cache_users import sole_use

_DAY = 24 * 60 * 60
_LARGEST_SHOWN = 15
_DESCRIPTIONS = {
    Kind.ENVIRONMENT: "environments, with the cached files that they link to",
    Kind.UNPACKED: "unpacked packages, without the files that an environment here links to",
    Kind.ARCHIVE: "downloaded files",
    Kind.BUILT: "wheels that were built from source",
    Kind.GIT: "clones of git repositories",
    Kind.METADATA: "index pages, and what is known of packages",
    Kind.OTHER: "your stray files and Wine's folder, which are never pruned",
}


class _Amount(click.ParamType[int]):
    """A number with a unit, such as `30d` or `10GB`."""

    def __init__(self, name: str, units: Mapping[str, int], examples: str) -> None:
        self.name = name
        self._units = units
        self._examples = examples

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        found = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([a-z]*)", value.lower())
        if not found or found[2] not in self._units:
            self.fail(f"can't read {value!r}; write it as in {self._examples}", param, ctx)
        return round(float(found[1]) * self._units[found[2]])


_AGE = _Amount("age", {"h": _DAY // 24, "d": _DAY, "w": 7 * _DAY}, "12h, 30d or 2w")
_SIZE = _Amount(
    "size",
    {
        letter + ending: (1024 if ending == "ib" else 1000) ** power
        for power, letter in enumerate("kmgt", 1)
        for ending in ("", "b", "ib")
    },
    "500MB or 10GB",
)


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
    kinds = _totals(_measured())
    total = kinds.total() - kinds[Kind.OTHER]
    in_use = kinds[Kind.ENVIRONMENT]
    sizes = {"environments": in_use, "downloads": total - in_use, "total": total}
    if as_json:
        console.show_json(sizes)
        return
    for name, size in sizes.items():
        console.show(f"{name:<13}{size / 1e6:>9,.1f} MB")


@command.command("info")
@options.as_json
def show_contents(as_json: bool) -> None:
    """Show what takes the room in it."""
    measured = _measured()
    kinds = _totals(measured)
    largest = sorted(measured, key=lambda pair: -pair[1])
    if as_json:
        items = [_document(item, size) for item, size in largest]
        console.show_json({"path": str(cache_dir()), "kinds": kinds, "items": items})
        return
    console.show(f"{cache_dir()} holds {console.size(kinds.total())}:")
    rows = [(_aligned(size), kind, _DESCRIPTIONS[kind]) for kind, size in kinds.items() if size]
    console.show_columns(rows, "  ")
    if largest:
        console.show("The largest items, and when they were last used:")
    console.show_columns((_row(*pair) for pair in largest[:_LARGEST_SHOWN]), "  ")


@command.command("prune")
@click.option("--older-than", type=_AGE, help="Only what is unused for this long, such as 30d.")
@click.option("--max-size", type=_SIZE, help="Only until the rest fits into this, such as 10GB.")
@click.option("--environments", is_flag=True, help="Also remove tfresolve's own environments.")
@options.dry_run
def prune(older_than: int | None, max_size: int | None, environments: bool, dry_run: bool) -> None:
    """Remove what can be fetched again: by default, all of it. Environments keep working."""
    cache, lines = folders.cache(), bars.Lines()
    with ExitStack() as held:
        if not dry_run:
            waiting = f"waiting for other commands that use the cache, as listed in {cache.in_use}"
            held.enter_context(sole_use(cache, lambda: lines.note(waiting)))
        items = disk_usage.items_in(cache)
        spared = {item.path for item in items if item.kind is Kind.ENVIRONMENT}
        for prefix in sorted(spared) if environments else ():
            if held.enter_context(jobs.keeping_out(prefix, cache)):
                spared.remove(prefix)
            else:
                lines.note(f"kept the environment {prefix.name}, which is in use")
        selection = disk_usage.Selection(items, spared)
        freed = _select(selection, older_than, max_size)
        for item in () if dry_run else selection.chosen:
            disk_usage.remove(item, cache, lines)
    verb = "Would remove" if dry_run else "Removed"
    for item in selection.chosen:
        if item.kind is Kind.ENVIRONMENT:
            console.say(f"{verb.lower()} the environment {item.name}")
    console.tell(f"{verb} {freed / 1e6:,.1f} MB")
    if max_size is not None and selection.size > max_size:
        console.warn(f"{console.size(selection.size)} is left, since environments use it")
        if not environments:
            console.hint("with --environments, those that were used longest ago are removed too")


def _select(selection: disk_usage.Selection, older_than: int | None, max_size: int | None) -> int:
    """Choose what to remove, and return the bytes by which that shrinks the cache."""
    before = selection.size
    if older_than is not None:
        selection.take_unused_since(time.time() - older_than)
    if max_size is not None:
        selection.take_down_to(max_size)
    if older_than is None and max_size is None:
        selection.take_all()
    return before - selection.size


def _measured() -> list[tuple[Item, int]]:
    items = disk_usage.items_in(folders.cache())
    return list(zip(items, disk_usage.sizes_of(items), strict=True))


def _totals(measured: list[tuple[Item, int]]) -> Counter[Kind]:
    return Counter({k: sum(size for item, size in measured if item.kind is k) for k in Kind})


def _row(item: Item, size: int) -> tuple[str, ...]:
    return _aligned(size), item.kind, str(date.fromtimestamp(item.last_used)), item.name


def _document(item: Item, size: int) -> dict[str, object]:
    last_used = datetime.fromtimestamp(item.last_used, UTC).isoformat(timespec="seconds")
    described = {"kind": item.kind, "name": item.name, "path": str(item.path)}
    return {**described, "size": size, "last_used": last_used}


def _aligned(size: int) -> str:
    return console.size(size).rjust(len("999.9 MB"))
