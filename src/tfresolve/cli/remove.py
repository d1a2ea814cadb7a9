"""`tfresolve remove`."""

from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, completion, options, summary


@click.command("remove")
@click.argument(
    "packages", metavar="PACKAGE...", nargs=-1, required=True, shell_complete=completion.packages
)
@options.lock()
@options.relocking
def command(packages: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Take packages out of a lock's request, with what only they needed."""
    with bars.progress() as progress:
        results = api.remove(*packages, progress=progress, **given)
    summary.show(results, given["dry_run"], as_json)
    summary.note_what_stays(packages, results, lambda reasons: reasons.needed_by)
