"""`tfresolve why`."""

from dataclasses import asdict

import click

from tfresolve.cli import completion, console, options
from tfresolve.host import detect
from tfresolve.lock import folder, lockfile
from tfresolve.lock.reasons import reasons_for


@click.command("why")
@click.argument("package", shell_complete=completion.packages)
@options.lock()
@options.as_json
def command(package: str, lock: str | None, as_json: bool) -> None:
    """Say who needs a package, and why this version and no newer."""
    chosen = lockfile.read(folder.find_single(lock, detect.platform_name()) / lockfile.FILE_NAME)
    found = reasons_for(package, chosen)
    if as_json:
        console.show_json({"packages": [asdict(reasons) for reasons in found]})
        return
    for reasons in found:
        console.show(f"{reasons.name} {reasons.version}, from {reasons.manager}, in {chosen.label}")
        held_by = reasons.held_by or ("there was no newer release",)
        for heading, lines in (("Why it is there", reasons.needed_by), ("Why no newer", held_by)):
            console.show(f"{heading}:")
            for line in lines:
                console.show(f"  {line}")
