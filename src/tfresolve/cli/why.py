"""`tfresolve why`."""

from pathlib import Path

import click

from tfresolve.cli import bars, completion, console, documents, options
from tfresolve.lock import audit
from tfresolve.lock.why import reasons_for
from tfresolve.workflows import environments
from tfresolve.workflows.session import Session


@click.command("why")
@click.argument("package", shell_complete=completion.packages)
@options.lock()
@options.as_json
def command(package: str, lock: str | None, as_json: bool) -> None:
    """Say who needs a package, and why this version and no newer."""
    chosen = environments.find_lock_to_show(Session(Path(), progress=bars.Lines()), lock).lock
    audit.require_readable(chosen)
    found = reasons_for(package, chosen)
    if as_json:
        keys = "name version manager needed_by held_by"
        console.show_json({"packages": [documents.pick(reasons, keys) for reasons in found]})
        return
    for reasons in found:
        console.show(f"{reasons.name} {reasons.version}, from {reasons.manager}, in {chosen.label}")
        held_by = reasons.held_by or ("there was no newer release",)
        for heading, lines in (("Why it is there", reasons.needed_by), ("Why no newer", held_by)):
            console.show(f"{heading}:")
            for line in lines:
                console.show(f"  {line}")
