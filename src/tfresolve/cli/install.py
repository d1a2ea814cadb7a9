"""`tfresolve install`."""

import shlex
import subprocess
import sys
from pathlib import Path

import click

from tfresolve.cli import bars, console, host, places
from tfresolve.cli.network import Network, network_options
from tfresolve.install import kernel
from tfresolve.install.prefix import install


@click.command("install")
@places.lock_argument
@places.prefix_option
@places.bundles_option
@click.option("--name", metavar="ENV", help="Put it where `conda activate ENV` finds it.")
@network_options
@console.json_option
def command(
    reference: str | None,
    prefix: Path | None,
    bundles: tuple[Path, ...],
    name: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Create a lock's environment, or bring it in line with the lock.

    LOCK is a lock's folder or its name. Default: the only one for this platform.
    """
    if prefix and name is not None:
        raise click.UsageError("Give --prefix or --name, not both.")
    chosen = prefix if name is None else host.named_prefix(name)
    lock, place, environment = places.local_lock(reference, chosen)
    places.warn_of_shortfalls(lock)
    with places.sources_of(lock, place, network, bundles) as sources, bars.progress() as progress:
        changes = install(lock, environment, sources, progress)
    title = None
    if lock.request.jupyter:
        title = kernel.register(lock, environment, host.project_name(place), host.jupyter_data())
    if as_json:
        listed = {"installed": changes.installed, "removed": changes.removed}
        console.show_json({"prefix": str(environment.prefix), **listed, "kernel": title})
        return
    if changes.installed or changes.removed:
        counts = f"{len(changes.installed)} packages installed, {len(changes.removed)} removed"
        console.show(f"{lock.label} is in {environment.prefix}: {counts}")
    else:
        console.show(f"{lock.label} is up to date in {environment.prefix}")
    words = ["tfresolve", "run", reference or place.as_posix()]
    words += ["--prefix", str(chosen)] if chosen else []
    run = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    console.show(f"Use it with: conda activate {name}" if name else f"Use it with: {run} -- python")
    if title:
        console.show(f"Open a notebook with: {run} -- jupyter notebook")
        console.show(f"Any other Jupyter of yours now has the kernel {title}")
