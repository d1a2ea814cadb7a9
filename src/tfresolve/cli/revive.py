"""`tfresolve revive`."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, console, documents, lock_options, options, sections
from tfresolve.errors import first_few
from tfresolve.host.detect import platform_name
from tfresolve.inputs.files import REQUEST_FILE
from tfresolve.lock.folder import DEFAULT_ROOT
from tfresolve.revive.report import Unresolved
from tfresolve.scan.facts import Location
from tfresolve.tasks.judging import Run
from tfresolve.workflows.hints import command_on, shell_line

_MOST_CAUSES = 25
_MOST_FILES = 8
_LAST_LINES = 8


@click.command("revive", cls=sections.LockingCommand)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--try", "try_tasks", is_flag=True, help="Run the README's commands in the sandbox, and repair."
)
@click.option("--task", metavar="NAME", default="", help="The task that decides the exit code.")
@click.option("--run", metavar="COMMAND", default="", help="Run it too, and repair by its errors.")
@click.option("--with", "specs", metavar="SPEC", multiple=True, help="A pip package. Repeatable.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=click.IntRange(1, 1_000_000),
    help="For a command, and for an import. Default: 60 for --try, and 600 for --run.",
)
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a report for the authors, in Markdown.",
)
@click.option(
    "--allow-env",
    metavar="NAME",
    multiple=True,
    help="Fill in ${NAME} where the repository's files have it. Repeatable.",
)
@click.option(
    "--allow-git", is_flag=True, help="Lock what the README takes from other git repositories."
)
@click.option(
    "--sandbox/--no-sandbox",
    default=None,
    help="Sandbox the command of --run too, or nothing at all. Default: all but that command.",
)
@options.prefix
@lock_options.of_lock
@options.output
@options.relocking
def command(paths: list[Path], as_json: bool, **given: Any) -> int:
    """Make the code in this folder run.

    With PATHs, it takes only those and what they import.

    It reads the code, the requirement files and the documents, and locks the versions of the
    code's time. Then it installs them, checks every name that the code uses, and repairs what
    fails. It writes tfresolve.toml and lockfiles/NAME/PLATFORM/, and edits nothing else.

    Unlike `lock`, it aims at this machine, and uses its GPU unless --cpu is given.
    """
    with bars.progress() as progress:
        result = api.revive(*paths, progress=progress, **given)
    if as_json:
        console.show_json(documents.revival(result))
    else:
        _show(result, given["dry_run"], given["prefix"])
    return 1 if result.revived is False else 0


def _show(result: api.Revival, dry_run: bool, prefix: Path | None) -> None:
    for line in console.columns(((d.subject, d.choice, d.reason) for d in result.decisions), "  "):
        console.tell(line)
    for note in result.notes:
        console.tell(f"  Not followed: {note}")
    folders = " and ".join(locked.folder.as_posix() for locked in result.locked)
    wrote = f"{'Would write' if dry_run else 'Wrote'} {REQUEST_FILE} and {folders}."
    if result.revived is None:
        console.tell(f"{wrote} Nothing was checked, since {result.unchecked_because}.")
        lock, locks = result.locked[0].lock, result.locked[0].folder.parents[1]
        if not dry_run and platform_name() not in lock.request.platforms:
            words = ["--name", lock.name] if lock.request.name else []
            words += [] if locks == DEFAULT_ROOT else ["--output", locks.as_posix()]
            again = shell_line(["tfresolve", "revive", *words])
            console.tell(f"To check and repair it, run this on that machine: {again}")
        return
    _show_unresolved(result)
    rows = (
        (
            task.status,
            task.name + (" (main)" if task.main else ""),
            task.command,
            task.detail or task.source,
        )
        for task in result.tasks
    )
    console.show_columns(rows, "  ")
    if result.run and not result.run.passed:
        _show_failed_run(result.run)
    scripts = (path for path in result.working_files if path.endswith(".py"))
    script = next(scripts, None) if result.revived else None
    command_for = partial(command_on, result.locked[0].folder, prefix=prefix)
    if result.revived and (main := next((task for task in result.tasks if task.main), None)):
        wrote += f" Next: {command_for('task', main.name)}"
    elif script:
        wrote += f" Next: {command_for('run')} -- {shell_line(['python', script])}"
    console.tell(wrote)


def _show_unresolved(result: api.Revival) -> None:
    by_cause: dict[tuple[str, str], list[Unresolved]] = defaultdict(list)
    for place in result.unresolved:
        by_cause[place.error, place.hint].append(place)
    if not by_cause:
        return
    if any(place.blocking for place in result.unresolved):
        console.show("These do not work:")
    else:
        console.show("These do not work, but the main task does not reach them:")
    for (error, hint), (first, *others) in list(by_cause.items())[:_MOST_CAUSES]:
        more = f" and {len(others)} more" if others else ""
        name = "" if first.name == first.file else f" {first.name}:"
        console.show(f"  {Location(first.file, first.line, first.cell)}{more}:{name} {error}")
        if hint:
            console.show(f" {hint}", "    hint:", "cyan")
    if len(by_cause) > _MOST_CAUSES:
        console.show(f"  and {len(by_cause) - _MOST_CAUSES} more causes, which --json lists")
    console.show(f"These files do run: {first_few(result.working_files, _MOST_FILES) or 'none'}")


def _show_failed_run(run: Run) -> None:
    ending = f" with exit code {run.exit_code}" if run.exit_code else ""
    task = run.step or run.task
    console.show(f"{task.command} failed{ending}:")
    for line in run.output[-_LAST_LINES:]:
        console.show(f"  {line}")
    if task.is_build:
        console.show(f"The first error is {run.detail}")
        console.show(f"`tfresolve task {task.name}` prints the whole log.")
    # The usual fixes for a package's fault are those that the rounds have tried in vain.
    beyond_packages = [finding for finding in run.findings if finding.fault != "packages"]
    for finding in beyond_packages:
        console.show_finding(finding, "  ")
    if beyond_packages:
        console.show("No other version of a package would mend that.")
