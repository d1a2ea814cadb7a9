"""`tfresolve install`."""

from pathlib import Path

import click

from tfresolve.cli import bars, console, host, places
from tfresolve.cli.network import Network, network_options
from tfresolve.install.prefix import install


@click.command("install")
@places.lock_argument
@places.prefix_option
@click.option("--name", metavar="ENV", help="Put it where `conda activate ENV` finds it.")
@network_options
@console.json_option
def command(
    reference: str | None, prefix: Path | None, name: str | None, network: Network, as_json: bool
) -> None:
    """Create a lock's environment, or bring it in line with the lock.

    LOCK is a lock's folder or its name. Default: the only one for this platform.
    """
    if prefix and name is not None:
        raise click.UsageError("Give --prefix or --name, not both.")
    chosen = prefix if name is None else host.named_prefix(name)
    lock, environment = places.local_lock(reference, chosen)
    with places.sources_of(lock, network) as sources, bars.progress() as progress:
        changes = install(lock, environment, sources, progress)
    if as_json:
        listed = {"installed": changes.installed, "removed": changes.removed}
        console.show_json({"prefix": str(environment.prefix), **listed})
        return
    if changes.installed or changes.removed:
        counts = f"{len(changes.installed)} packages installed, {len(changes.removed)} removed"
        console.show(f"{lock.label} is in {environment.prefix}: {counts}")
    else:
        console.show(f"{lock.label} is up to date in {environment.prefix}")
    if name:
        console.show(f"Use it with: conda activate {name}")
    else:
        where = f' --prefix "{prefix}"' if prefix else ""
        console.show(f"Use it with: tfresolve run {reference or lock.name}{where} -- python")
