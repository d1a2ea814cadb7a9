"""`tfresolve install`."""

from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, console, options, sections
from tfresolve.workflows.hints import command_on, shell_line


@click.command("install", cls=sections.Command)
@options.one_lock
@options.prefix
@options.bundles
@options.no_groups
@click.option("--allow-build", is_flag=True, help="Let the project's own back end install it.")
@options.locked
@options.environment_name
@options.network
@options.as_json
def command(lock: str | None, name: str | None, as_json: bool, **given: Any) -> None:
    """Create a lock's environment, or update and repair it.

    LOCK is a lock's folder or its name. Default: the one that fits this machine.

    If the lock has ipykernel, your own Jupyter and VS Code get the environment as a kernel.
    """
    with bars.progress() as progress:
        done = api.install(lock, name=name, progress=progress, **given)
    if as_json:
        listed = {"installed": done.installed, "removed": done.removed}
        console.show_json({"prefix": str(done.prefix), **listed, "kernel": done.kernel})
        return
    if done.installed or done.removed:
        counts = f"{len(done.installed)} packages installed, {len(done.removed)} removed"
        console.tell(f"{done.lock.label} is in {done.prefix}: {counts}")
        if done.removed:
            console.tell(f"Removed: {', '.join(done.removed)}")
    else:
        console.tell(f"{done.lock.label} is up to date in {done.prefix}")
    prefix = done.prefix if name else given["prefix"]
    groups = shell_line([word for group in given["no_groups"] for word in ("--no-group", group)])
    run = f"{command_on(done.folder, 'run', prefix=prefix)} {groups}".rstrip()
    console.tell(f"Use it with: conda activate {name}" if name else f"Use it with: {run} -- python")
    if done.lock.request.jupyter:
        console.tell(f"Open a notebook with: {run} -- jupyter notebook")
    if done.kernel:
        console.tell(f"Your own Jupyter and VS Code now have the kernel {done.kernel}")
