"""`tfresolve verify`."""

from pathlib import Path
from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, console, documents, options, sections
from tfresolve.files import save
from tfresolve.host import detect
from tfresolve.model.machine import Computer
from tfresolve.verify import junit
from tfresolve.verify.report import CODE_STEP, TASK_TIME_LIMIT, TIME_LIMIT, Report, Step, is_success

_COLOURS = {"passed": "green", "failed": "red", "not run": "yellow"}
_INDENT = " " * 11


@click.command("verify", cls=sections.Command)
@options.many_locks
@options.prefix
@options.bundles
@options.locked
@click.option("--allow-no-gpu", is_flag=True, help="Without a GPU, leave out what needs one.")
@click.option("--code", is_flag=True, help="Also check the imports and names of your own code.")
@click.option("--tasks", is_flag=True, help="Also try each task, in the sandbox.")
@click.option("--wine", is_flag=True, help="On Linux, run win-64 locks under Wine.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=click.IntRange(1, 86_400),
    help=f"For each step after the install. Default: {TIME_LIMIT}; a task, {TASK_TIME_LIMIT}.",
)
@click.option(
    "--junit",
    "junit_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the report as JUnit XML.",
)
@options.network
@options.as_json
def command(locks: tuple[str, ...], junit_file: Path | None, as_json: bool, **given: Any) -> int:
    """Install locks and prove that they work.

    LOCK is a lock's folder or its name. Default: every lock under lockfiles/.
    """
    if limit := given.pop("time_limit"):
        given |= {"time_limit": limit, "task_time_limit": limit}
    with bars.progress() as progress:

        def show(report: Report) -> None:
            if not as_json:
                progress.clear()
                _show(report)

        reports = api.verify(*locks, progress=progress, on_report=show, **given)
    computer = detect.this_computer()
    _conclude(reports, computer, as_json)
    if junit_file:
        _write(junit_file, junit.render(reports, computer))
    return 0 if is_success(reports) else 1


def _write(path: Path, content: bytes) -> None:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_bytes(content)  # Renaming would replace the link or the device: /dev/stdout.
    else:
        save({path: content})


def _conclude(reports: list[Report], computer: Computer, as_json: bool) -> None:
    if as_json:
        locks = list(map(documents.report, reports))
        console.show_json(
            {
                "success": is_success(reports),
                "machine": documents.computer(computer),
                "locks": locks,
            }
        )
    else:
        counts = (f"{sum(r.status == status for r in reports)} {status}" for status in _COLOURS)
        gpus = ", ".join(gpu.name for gpu in computer.gpus)
        machine = f"{gpus} with driver {computer.driver}" if gpus else "no NVIDIA GPU"
        console.show(f"Locks: {', '.join(counts)}. Machine: {computer.platform}, {machine}.")
    if all(report.status == "not run" for report in reports):
        console.warn(f"nothing was proved; lock with --platform {computer.platform} to verify here")


def _show(report: Report) -> None:
    title = f"{report.name}/{report.platform}"
    if report.status == "not run":
        console.show(f"{title}: not run, as {report.steps[0].detail}")
        return
    console.show(f"{title} (lock {report.lock_sha256[:12]})" + " under Wine" * report.wine)
    for step in report.steps:
        status, colour = f"  {step.status:<7}", _COLOURS[step.status]
        console.show(f"  {step.name:<9}  {step.detail}", status, colour)
        for line in _output_shown(step):
            console.show(f"{_INDENT}| {line}")
        for finding in step.findings:
            console.show_finding(finding, _INDENT)
        if step.hint:
            console.show(f"{_INDENT}hint: {step.hint}")


def _output_shown(step: Step) -> tuple[str, ...]:
    """Return the end of a failed step's log. The `code` step's lines are its result: all count."""
    if step.name == CODE_STEP:
        return step.output
    return step.output[-12:] if step.status == "failed" else ()
