"""What `run`, `shell` and `shell-hook` share: their options, and an environment that is ready."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import click

from tfresolve.cli import bars, options
from tfresolve.host.network import Network
from tfresolve.install.environment import Environment
from tfresolve.lock.model import Lock
from tfresolve.workflows import environments, stale
from tfresolve.workflows.session import Session

environment_options = options.together(
    options.one_lock,
    options.prefix,
    options.bundles,
    options.no_groups,
    options.locked,
    click.option(
        "--force", is_flag=True, help="Run even on a GPU that is known to compute wrongly."
    ),
    options.network,
)


def prepare(
    lock: str | None,
    prefix: Path | None,
    find_links: list[Path],
    no_groups: list[str],
    locked: bool,
    force: bool,
    network: Network,
    sandbox: bool = False,
) -> tuple[Lock, Environment]:
    """Return the lock that `environment_options` name, and its environment, installed."""
    with (
        bars.progress() as progress,
        Session(Path(), network, progress, wants_sandbox=sandbox) as session,
    ):
        found = environments.find_runnable_lock(session, lock)
        stale.warn_or_refuse(session, found, locked, find_links)
        environment = environments.prepare_to_run(
            session, found, prefix, find_links, force, no_groups
        )
    return found.lock, environment


def hand_over(command: list[str], variables: Mapping[str, str]) -> NoReturn:
    """Run a program in tfresolve's place, and exit with its code."""
    if sys.platform == "win32":  # Its exec returns to the shell at once.
        signal.signal(signal.SIGINT, lambda *_: None)
        raise click.exceptions.Exit(subprocess.call(command, env=variables))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(command[0], command, variables)
