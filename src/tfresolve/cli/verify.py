"""`tfresolve verify`."""

from dataclasses import asdict
from pathlib import Path

import click

from tfresolve.cli import bars, console, host, places
from tfresolve.cli.network import Network, network_options
from tfresolve.lock import folder, truth
from tfresolve.verify import steps
from tfresolve.verify.report import Report, is_success

_COLOURS = {"passed": "green", "failed": "red", "not run": "yellow"}


@click.command("verify")
@click.argument("references", metavar="[LOCK]...", nargs=-1)
@places.prefix_option
@click.option("--allow-no-gpu", is_flag=True, help="Without a GPU, leave out what needs one.")
@network_options
@console.json_option
def command(
    references: tuple[str, ...],
    prefix: Path | None,
    allow_no_gpu: bool,
    network: Network,
    as_json: bool,
) -> int:
    """Install locks and prove that they work.

    LOCK is a lock's folder or its name. Default: every lock under lockfiles/.
    """
    here = host.platform_name()
    locks = {place: truth.read(place / truth.FILE_NAME) for place in folder.find(references)}
    if prefix and sum(lock.platform == here for lock in locks.values()) > 1:
        raise click.UsageError("--prefix holds one environment; name one lock.")
    reports = []
    for place, lock in locks.items():
        if lock.platform == here:
            environment = places.environment_of(lock, place, prefix)
            with places.sources_of(lock, network) as sources, bars.progress() as progress:
                options = steps.Options(allow_no_gpu)
                report = steps.verify(lock, environment, sources, progress, options)
        else:
            report = steps.not_run(lock, f"it is for {lock.platform}, and this machine is {here}")
        reports.append(report)
        if not as_json:
            _show(report)
    if as_json:
        documents = [{"status": report.status, **asdict(report)} for report in reports]
        console.show_json({"success": is_success(reports), "locks": documents})
    else:
        counts = (f"{sum(r.status == status for r in reports)} {status}" for status in _COLOURS)
        console.show(f"Locks: {', '.join(counts)}")
    if all(report.status == "not run" for report in reports):
        console.warn(f"nothing was proved; lock with --platform {here} to verify here")
    return 0 if is_success(reports) else 1


def _show(report: Report) -> None:
    title = f"{report.name}/{report.platform}"
    if report.status == "not run":
        console.show(f"{title}: not run, as {report.steps[0].detail}")
        return
    console.show(f"{title} (lock {report.lock_sha256[:12]})")
    for step in report.steps:
        console.show(
            f"  {step.name:<9}  {step.detail}", f"  {step.status:<7}", _COLOURS[step.status]
        )
        if step.status == "failed":
            for line in step.output[-12:]:
                console.show(f"           | {line}")
        if step.hint:
            console.show(f"           hint: {step.hint}")
