"""`tfresolve export`."""

import typing

import click

from tfresolve import api
from tfresolve.cli import bars, console, options, sections
from tfresolve.lock.exports import Format


@click.command("export", cls=sections.Command)
@options.one_lock
@click.option("--format", required=True, type=click.Choice(typing.get_args(Format)))
@options.no_groups
@options.locked
@options.network
def command(lock: str | None, format: Format, **given: typing.Any) -> None:
    """Print a lock in another tool's format.

    LOCK is a lock's folder or its name. Default: the only one for this platform.
    """
    with bars.progress() as progress:
        text = api.export(lock, format, progress=progress, **given)
    console.write(text.encode(), nl=False)  # As bytes, to be UTF-8 with LF on Windows too.
