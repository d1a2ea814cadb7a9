"""`tfresolve update`."""

from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, completion, options, summary


@click.command("update")
@click.argument("packages", metavar="[PACKAGE]...", nargs=-1, shell_complete=completion.packages)
@options.lock("every lock")
@options.relocking
def command(packages: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Move the named packages and what they force; with none named, all."""
    with bars.progress() as progress:
        results = api.update(*packages, progress=progress, **given)
    summary.show(results, given["dry_run"], as_json)
    summary.note_what_stays(
        packages, results, lambda reasons: reasons.held_by or ["it is the newest"]
    )
