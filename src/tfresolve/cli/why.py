"""`tfresolve why`."""

from dataclasses import asdict

import click

from tfresolve.cli import console, host
from tfresolve.lock import folder, truth
from tfresolve.lock.reasons import reasons_for


@click.command("why")
@click.argument("package")
@click.option(
    "--lock", "reference", metavar="LOCK", help="Default: the only one for this platform."
)
@console.json_option
def command(package: str, reference: str | None, as_json: bool) -> None:
    """Say who needs a package, and why this version and no newer."""
    lock = truth.read(folder.find_single(reference, host.platform_name()) / truth.FILE_NAME)
    found = reasons_for(package, lock)
    if as_json:
        console.show_json({"packages": [asdict(reasons) for reasons in found]})
        return
    for reasons in found:
        console.show(f"{reasons.name} {reasons.version}, from {reasons.manager}, in {lock.label}")
        held_by = reasons.held_by or ("there was no newer release",)
        for heading, lines in (("Why it is there", reasons.needed_by), ("Why no newer", held_by)):
            console.show(f"{heading}:")
            for line in lines:
                console.show(f"  {line}")
