"""`tfresolve fetch`."""

from pathlib import Path

import click

from tfresolve.cli import bars, console, host, places
from tfresolve.cli.network import Network, network_options
from tfresolve.install import bundle
from tfresolve.lock import folder, truth


@click.command("fetch")
@places.lock_argument
@click.option(
    "--to",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to fill.",
)
@network_options
@console.json_option
def command(reference: str | None, to: Path, network: Network, as_json: bool) -> None:
    """Download all that a lock needs, for a machine with no network. Any platform's will do."""
    place = folder.find_single(reference, host.platform_name())
    lock = truth.read(place / truth.FILE_NAME)
    with places.sources_of(lock, place, network, [to]) as sources, bars.progress() as progress:
        files = bundle.fetch(lock, to, sources, progress)
    script = bundle.script_name(lock)
    if as_json:
        console.show_json({"folder": str(to), "files": [f.name for f in files], "script": script})
        return
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    console.show(f"{to} has the {len(files)} files of {lock.label}: {megabytes:,.0f} MB")
    console.show(f"There, in that folder: tfresolve install {lock.label} --offline --find-links .")
    console.show(f"Or with stock conda and pip: {script} PREFIX")
