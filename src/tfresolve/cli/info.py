"""`tfresolve info`."""

from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, console, options, sections
from tfresolve.workflows.hints import command_on


@click.command("info", cls=sections.Command)
@options.one_lock
@options.prefix
@options.environment_name
@options.as_json
def command(lock: str | None, as_json: bool, **given: Any) -> None:
    """Show where a lock's environment and its Python are. It installs nothing."""
    found = api.info(lock, progress=bars.Lines(), **given)
    facts = {"prefix": str(found.prefix), "python": str(found.python)}
    if as_json:
        state = {"installed": found.installed, "kernel": found.kernel}
        console.show_json({"path": found.folder.as_posix(), **facts, **state})
        return
    install = f"`{command_on(found.folder, 'install', **given)}`"
    state_now = "it is out of date" if found.prefix.exists() else "no"
    way = install if found.lock.has_kernel else f"`tfresolve add ipykernel`, and then {install}"
    rows = [
        ("Lock", f"{found.folder.as_posix()}, with {found.lock.shared_stack}"),
        ("Prefix", facts["prefix"]),
        ("Python", facts["python"]),
        ("Installed", "yes" if found.installed else f"{state_now}; run {install}"),
        ("Kernel", found.kernel or f"none; for Jupyter or VS Code, run {way}"),
    ]
    console.show_columns(rows)
