"""Results go to standard output; progress, warnings and errors to standard error."""

import errno
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from tfresolve.cli.documents import pick
from tfresolve.errors import Error
from tfresolve.model.urls import without_query_secrets

if TYPE_CHECKING:
    from tfresolve.diagnose.findings import Finding

# Text from files, indexes and packages must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Volume:
    """How much to print, as `-q` and `-v` set it for one run."""

    quiet = False
    verbose = False


def write(content: str | bytes, err: bool = False, nl: bool = True) -> None:
    """Print as it is. If the reader has left, click ends the command in silence."""
    try:
        click.echo(content, err=err, nl=nl)
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # Its word for a closed pipe.
            raise BrokenPipeError(errno.EPIPE, error.strerror) from None
        raise


def show(text: str = "", label: str = "", colour: str | None = None, err: bool = False) -> None:
    styled = label and not os.environ.get("NO_COLOR")
    head = click.style(label, fg=colour, bold=True) if styled else label
    # A lock may hold a URL with a token, but what is printed ends up in logs.
    write(head + _CONTROL.sub("?", without_query_secrets(text)), err=err)


def show_json(document: object) -> None:
    write(json.dumps(document, indent=2))


def tell(text: str) -> None:
    """Print a summary of what was done, on standard output, unless `--quiet` is given."""
    if not Volume.quiet:
        show(text)


def say(text: str) -> None:
    """Print a line of progress, on standard error, unless `--quiet` is given."""
    if not Volume.quiet:
        show(text, err=True)


def note(text: str) -> None:
    if not Volume.quiet:
        show(f" {text}", "note:", "cyan", err=True)


def warn(text: str) -> None:
    show(f" {text}", "warning:", "yellow", err=True)


def hint(text: str) -> None:
    show(f" {text}", "hint:", "cyan", err=True)


def fail(error: Error, as_json: bool) -> int:
    show(f" {error.message}", "error:", "red", err=True)
    for line in filter(None, error.details):
        show(f"  {line}", err=True)
    if error.hint:
        hint(error.hint)
    if as_json:
        show_json({"error": pick(error, "message details hint")})
    return error.exit_code


def show_finding(finding: "Finding", indent: str) -> None:
    if finding.harmless:
        show(f" {finding.cause}", f"{indent}harmless:", "green")
    else:
        show(f" {finding.cause}", f"{indent}cause:", "red")
        show(f" {finding.fix}", f"{indent}fix:", "cyan")


def show_columns(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    for line in columns(rows, indent):
        show(line)


def size(count: int) -> str:
    """Return a number of bytes in a unit that suits it, such as "1.5 MB"."""
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{count / factor:.1f} {unit}"
    return f"{count} B"


def columns(rows: Iterable[Sequence[str]], indent: str = "") -> Iterator[str]:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield indent + "  ".join(cells).rstrip()
