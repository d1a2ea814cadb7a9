"""`tfresolve add`."""

from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, options, summary


@click.command("add")
@click.argument("specs", metavar="SPEC...", nargs=-1)
@click.option("--conda", metavar="SPEC", multiple=True, help="A conda package. Repeatable.")
@options.lock()
@options.relocking
def command(specs: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Add packages to a lock's request, and move only what they force."""
    if not specs and not given["conda"]:
        raise click.UsageError("Name a package to add.")
    with bars.progress() as progress:
        results = api.add(*specs, progress=progress, **given)
    summary.show(results, given["dry_run"], as_json)
