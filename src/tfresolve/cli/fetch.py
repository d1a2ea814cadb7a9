"""`tfresolve fetch`."""

from pathlib import Path

import click

from tfresolve.cli import bars, console, options, sections
from tfresolve.host import detect
from tfresolve.host.network import Network
from tfresolve.workflows import environments
from tfresolve.workflows.fetch import fetch
from tfresolve.workflows.hints import shell_line
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.session import Session


@click.command("fetch", cls=sections.Command)
@options.one_lock
@click.option("--all", "every", is_flag=True, help="All locks, or all platforms of LOCK.")
@click.option(
    "--to",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to fill.",
)
@options.network
@options.as_json
def command(lock: str | None, every: bool, to: Path, network: Network, as_json: bool) -> None:
    """Make a bundle that installs with no network and no Python. Any platform's lock will do."""
    with bars.progress() as progress, Session(Path(), network, progress) as session:
        if every:
            locks = LockOnDisk.find_all([lock] if lock else [], session.project)
        else:
            locks = [environments.find_lock(session, lock)]
        done = fetch(session, locks, to)
    if as_json:
        names = {"files": done.files, "script": done.scripts[0], "scripts": done.scripts}
        console.show_json({"folder": str(to), **names})
        return
    labels = ", ".join(found.lock.label for found in locks)
    console.tell(f"{to} has the {len(done.files)} files of {labels}: {done.size / 1e6:,.0f} MB")
    console.tell(f"{done.readme} says how to install from it, with no network and no Python.")
    if any(found.lock.platform == detect.platform_name() for found in locks):
        script = to / done.scripts[0]
        start = f"./{script}" if script.parent == Path() and script.suffix == ".sh" else str(script)
        console.tell(f"To try it here: {shell_line([start, str(to.parent / 'env')])}")
