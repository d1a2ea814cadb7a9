"""`tfresolve task`."""

from typing import Any

import click

from tfresolve.cli import activation, bars, console, run, subfolder
from tfresolve.errors import InputError
from tfresolve.tasks.table import in_order, tasks_of_project
from tfresolve.workflows.tasks import run_tasks


class _Task(run.WithProgram):
    usage = "Put the task's own arguments after --, as in: tfresolve task train -- --epochs 1"
    trailing = "[-- ARGS...]"


@click.command("task", cls=_Task)
@click.argument("name", required=False)
@activation.environment_options
@run.sandbox_options
def command(name: str | None, time_limit: int | None, **given: Any) -> int:
    """Run a task of the project, or list them all.

    The tasks are in the table [tasks] of tfresolve.toml. Each command is shown before it runs.
    """
    root = subfolder.project(is_quiet=True)
    tasks = tasks_of_project(root)
    if not tasks:
        hint = "`tfresolve revive` finds them; or write them under [tasks] in tfresolve.toml"
        raise InputError("this project has no tasks", hint=hint)
    if not name:
        rows = ((t.name, t.command, f"in {t.cwd}" if t.cwd else "") for t in tasks.values())
        console.show_columns(rows)
        return 0
    arguments, steps = click.get_current_context().meta["program"], in_order(name, tasks)
    if time_limit and not given["sandbox"]:
        raise click.UsageError("--time-limit needs --sandbox")
    _, environment = activation.prepare(**given)
    return run_tasks(steps, arguments, environment, root, bars.Lines(), time_limit)
