"""From locks to environments, and from those to reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfresolve.api.places import Place
from tfresolve.errors import InputError
from tfresolve.host import detect, folders
from tfresolve.host.network import USERS_OWN, Network
from tfresolve.install import kernel
from tfresolve.install.prefix import install as install_into
from tfresolve.lock import folder, lockfile
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.progress import SILENT, Progress
from tfresolve.verify import steps
from tfresolve.verify.report import TIME_LIMIT, Report
from tfresolve.workflows import wine as wines


@dataclass(frozen=True)
class Installation:
    lock: Lock
    folder: Path
    """The lock's."""
    prefix: Path
    python: Path
    installed: tuple[str, ...]
    removed: tuple[str, ...]
    kernel: str | None
    """What Jupyter calls it, for a lock that was made with `jupyter`."""


def install(
    lock: Reference | None = None,
    *,
    prefix: Reference | None = None,
    name: str | None = None,
    find_links: Sequence[Reference] = (),
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> Installation:
    """Create a lock's environment, or bring it in line with the lock."""
    if prefix and name is not None:
        raise InputError("--prefix and --name each give a place", hint="leave one out")
    prefix = prefix if name is None else folders.named_prefix(name)
    place = Place.find_runnable(lock)
    environment = place.environment(prefix)
    place.warn_of_shortfalls(progress)
    with place.sources(network, progress, find_links) as sources:
        changes = install_into(place.lock, environment, sources, progress)
    title = None
    if place.lock.request.jupyter:
        project = folders.project_name(place.folder)
        title = kernel.register(place.lock, environment, project, folders.jupyter_data())
    return Installation(
        place.lock,
        place.folder,
        environment.prefix,
        environment.python,
        changes.installed,
        changes.removed,
        title,
    )


def verify(
    *locks: Reference,
    prefix: Reference | None = None,
    allow_no_gpu: bool = False,
    wine: bool = False,
    time_limit: int = TIME_LIMIT,
    find_links: Sequence[Reference] = (),
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
    on_report: Callable[[Report], object] | None = None,
) -> list[Report]:
    """Install locks and prove them. A step that fails is in its report, and raises nothing."""
    computer = detect.this_computer()
    wine_program = wines.find() if wine else ""
    platforms = [computer.platform, *([wines.PLATFORM] if wine else [])]
    places = [
        Place(lockfile.read(found / lockfile.FILE_NAME), found) for found in folder.find(locks)
    ]
    runnable = [place for place in places if place.lock.platform in platforms]
    if prefix and len(runnable) > 1:
        raise InputError("--prefix holds one environment", hint="name one lock")
    for place in runnable:
        place.warn_of_shortfalls(progress)
    options = steps.Options(allow_no_gpu, time_limit, bool(computer.driver_fault))
    reports = []
    for place in places:
        if place in runnable:
            environment = place.environment(prefix)
            if place.lock.platform != computer.platform:
                environment = wines.under_wine(environment, wine_program)
            with place.sources(network, progress, find_links) as sources:
                reports.append(steps.verify(place.lock, environment, sources, progress, options))
        else:
            reason = f"it is for {place.lock.platform}, and this machine is {computer.platform}"
            reports.append(steps.not_run(place.lock, reason))
        if on_report:
            on_report(reports[-1])
    return reports
