"""From a command's arguments to a lock, its environment and its sources."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from tfresolve.cli import console, host, survey
from tfresolve.cli.network import Network
from tfresolve.errors import InputError
from tfresolve.install.environment import Environment
from tfresolve.lock import fit, folder, truth
from tfresolve.lock.model import Lock
from tfresolve.sources.gateway import Sources

lock_argument = click.argument("reference", metavar="[LOCK]", required=False)
prefix_option = click.option(
    "--prefix", metavar="DIR", type=Path, help="The environment's folder. Default: in the cache."
)
bundles_option = click.option(
    "--find-links",
    "bundles",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the files from what `fetch` wrote. Repeatable.",
)


def local_lock(reference: str | None, prefix: Path | None) -> tuple[Lock, Path, Environment]:
    """The one lock that is meant, which must be for this machine."""
    here = host.platform_name()
    place = folder.find_single(reference, here)
    lock = truth.read(place / truth.FILE_NAME)
    if lock.platform != here:
        raise InputError(
            f"{place.as_posix()} is for {lock.platform}, and this machine is {here}",
            hint=f"lock again with --platform {here}",
        )
    return lock, place, environment_of(lock, place, prefix)


def environment_of(lock: Lock, place: Path, prefix: Path | None) -> Environment:
    chosen = prefix.expanduser().resolve() if prefix else host.own_prefix(lock, place)
    return Environment(chosen, lock.target, dict(os.environ))


def warn_of_shortfalls(lock: Lock) -> None:
    found = fit.shortfalls(lock, survey.this_computer())
    for shortfall in found:
        console.warn(f"{lock.label} doesn't fit this machine: {shortfall}")
    if found:
        console.note("`tfresolve lock --this-machine` chooses a stack that does")


def sources_of(lock: Lock, place: Path, network: Network, bundles: Sequence[Path]) -> Sources:
    settings = replace(network.settings(bundles=bundles), project_dir=place / lock.request.root)
    return Sources(settings, lock.request)
