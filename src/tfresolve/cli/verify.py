"""`tfresolve verify`."""

from dataclasses import asdict
from pathlib import Path

import click

from tfresolve.cli import bars, console, places, survey, wine
from tfresolve.cli.network import Network, network_options
from tfresolve.computer import Computer
from tfresolve.files import write_atomically
from tfresolve.lock import folder, truth
from tfresolve.verify import junit, steps
from tfresolve.verify.prober import TIME_LIMIT
from tfresolve.verify.report import Report, is_success

_COLOURS = {"passed": "green", "failed": "red", "not run": "yellow"}
_INDENT = " " * 11


@click.command("verify")
@click.argument("references", metavar="[LOCK]...", nargs=-1)
@places.prefix_option
@places.bundles_option
@click.option("--allow-no-gpu", is_flag=True, help="Without a GPU, leave out what needs one.")
@click.option("--wine", "use_wine", is_flag=True, help="On Linux, run win-64 locks under Wine.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=click.IntRange(1, 86_400),
    default=TIME_LIMIT,
    help=f"For each step after the install. Default: {TIME_LIMIT}.",
)
@click.option(
    "--junit",
    "junit_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the report as JUnit XML.",
)
@network_options
@console.json_option
def command(
    references: tuple[str, ...],
    prefix: Path | None,
    bundles: tuple[Path, ...],
    allow_no_gpu: bool,
    use_wine: bool,
    time_limit: int,
    junit_file: Path | None,
    network: Network,
    as_json: bool,
) -> int:
    """Install locks and prove that they work.

    LOCK is a lock's folder or its name. Default: every lock under lockfiles/.
    """
    computer = survey.this_computer()
    wine_program = wine.find() if use_wine else ""
    runnable = [computer.platform, *([wine.PLATFORM] if use_wine else [])]
    locks = {place: truth.read(place / truth.FILE_NAME) for place in folder.find(references)}
    if prefix and sum(lock.platform in runnable for lock in locks.values()) > 1:
        raise click.UsageError("--prefix holds one environment; name one lock.")
    for lock in locks.values():
        if lock.platform in runnable:
            places.warn_of_shortfalls(lock)
    options = steps.Options(allow_no_gpu, time_limit, bool(computer.driver_fault))
    reports = []
    for place, lock in locks.items():
        if lock.platform in runnable:
            environment = places.environment_of(lock, place, prefix)
            if lock.platform != computer.platform:
                environment = wine.under_wine(environment, wine_program)
            with (
                places.sources_of(lock, place, network, bundles) as sources,
                bars.progress() as progress,
            ):
                reports.append(steps.verify(lock, environment, sources, progress, options))
        else:
            reason = f"it is for {lock.platform}, and this machine is {computer.platform}"
            reports.append(steps.not_run(lock, reason))
        if not as_json:
            _show(reports[-1])
    _conclude(reports, computer, as_json)
    if junit_file:
        write_atomically(junit_file, junit.render(reports, computer))
    return 0 if is_success(reports) else 1


def _conclude(reports: list[Report], computer: Computer, as_json: bool) -> None:
    if as_json:
        locks = [{"status": report.status, **asdict(report)} for report in reports]
        console.show_json(
            {"success": is_success(reports), "machine": asdict(computer), "locks": locks}
        )
    else:
        counts = (f"{sum(r.status == status for r in reports)} {status}" for status in _COLOURS)
        cards = ", ".join(card.name for card in computer.cards)
        machine = f"{cards} with driver {computer.driver}" if cards else "no NVIDIA card"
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
        console.show(
            f"  {step.name:<9}  {step.detail}", f"  {step.status:<7}", _COLOURS[step.status]
        )
        if step.status == "failed":
            for line in step.output[-12:]:
                console.show(f"{_INDENT}| {line}")
        for finding in step.findings:
            console.show_finding(finding, _INDENT)
        if step.hint:
            console.show(f"{_INDENT}hint: {step.hint}")
