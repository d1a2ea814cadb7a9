"""The API's functions that use a lock. Paths start at the working folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.host import folders
from tfresolve.host.network import DEFAULT_NETWORK, Network
from tfresolve.lock.exports import Format
from tfresolve.lock.folder import Reference
from tfresolve.progress import SILENT, Progress
from tfresolve.verify.report import TASK_TIME_LIMIT, TIME_LIMIT, Report
from tfresolve.workflows import environments, stale
from tfresolve.workflows.environments import Info, Installation
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.session import Session


def install(
    lock: Reference | None = None,
    *,
    prefix: Reference | None = None,
    name: str | None = None,
    find_links: Sequence[Reference] = (),
    no_groups: Sequence[str] = (),
    allow_build: bool = False,
    locked: bool = False,
    network: Network = DEFAULT_NETWORK,
    progress: Progress = SILENT,
) -> Installation:
    """Create a lock's environment, or bring it in line with the lock."""
    prefix = _place(prefix, name)
    with Session(Path(), network, progress, allow_build) as session:
        found = environments.find_runnable_lock(session, lock)
        stale.warn_or_refuse(session, found, locked, find_links)
        return environments.install(session, found, prefix, find_links, _listed(no_groups))


def info(
    lock: Reference | None = None,
    *,
    prefix: Reference | None = None,
    name: str | None = None,
    progress: Progress = SILENT,
) -> Info:
    """Say where a lock's environment is, and whether it is installed. Nothing is changed."""
    session = Session(Path(), progress=progress)
    found = environments.find_lock_for_here(session, lock)
    return environments.info_on(session, found, _place(prefix, name))


def uninstall(
    lock: Reference | None = None,
    *,
    prefix: Reference | None = None,
    name: str | None = None,
    progress: Progress = SILENT,
) -> Info:
    """Remove a lock's environment and its kernel, and return what was there."""
    from tfresolve.workflows.uninstall import uninstall  # `install` does without it.

    session = Session(Path(), progress=progress)
    return uninstall(session, environments.find_lock_for_here(session, lock), _place(prefix, name))


def verify(
    *locks: Reference,
    prefix: Reference | None = None,
    allow_no_gpu: bool = False,
    code: bool = False,
    tasks: bool = False,
    wine: bool = False,
    time_limit: int = TIME_LIMIT,
    task_time_limit: int = TASK_TIME_LIMIT,
    find_links: Sequence[Reference] = (),
    locked: bool = False,
    network: Network = DEFAULT_NETWORK,
    progress: Progress = SILENT,
    on_report: Callable[[Report], object] | None = None,
) -> list[Report]:
    """Install locks and prove them. A step that fails is in its report, and raises nothing.

    `code` also checks the names in the project's code, as is always done for a lock from `revive`.
    """
    from tfresolve.verify.steps import VerifyOptions  # `install` does without these.
    from tfresolve.workflows.verify import verify

    options, reports = VerifyOptions(allow_no_gpu, time_limit, task_time_limit), []
    with Session(Path(), network, progress, wants_sandbox=tasks) as session:
        every = LockOnDisk.find_all(locks, session.project)
        for found in every:
            stale.warn_or_refuse(session, found, locked, find_links)
        for report in verify(session, every, prefix, find_links, options, wine, code, tasks):
            reports.append(report)
            if on_report:
                on_report(report)
    return reports


def task(
    name: str,
    *arguments: str,
    lock: Reference | None = None,
    prefix: Reference | None = None,
    sandbox: bool = False,
    locked: bool = False,
    network: Network = DEFAULT_NETWORK,
    progress: Progress = SILENT,
) -> int:
    """Run a task of the working folder's project, after those it needs. Return the exit code."""
    from tfresolve.tasks.table import in_order, tasks_of_project  # `install` does without these.
    from tfresolve.workflows.tasks import run_tasks

    steps = in_order(name, tasks_of_project(Path()))
    with Session(Path(), network, progress, wants_sandbox=sandbox) as session:
        found = environments.find_runnable_lock(session, lock)
        stale.warn_or_refuse(session, found, locked)
        environment = environments.prepare_to_run(session, found, prefix, (), force=False)
    return run_tasks(steps, arguments, environment, Path(), progress)


def export(
    lock: Reference | None,
    format: Format,
    *,
    no_groups: Sequence[str] = (),
    locked: bool = False,
    network: Network = DEFAULT_NETWORK,
    progress: Progress = SILENT,
) -> str:
    """Return a lock in another tool's format. `progress` is warned of what that can't hold."""
    from tfresolve.workflows import export as export_workflow  # `install` does without it.

    with Session(Path(), network, progress) as session:
        found = environments.find_lock(session, lock)
        stale.warn_or_refuse(session, found, locked)
        return export_workflow.export(session, found, format, _listed(no_groups))


def _place(prefix: Reference | None, name: str | None) -> Reference | None:
    if prefix and name is not None:
        raise InputError("--prefix and --name each give a place", hint="leave one out")
    return prefix if name is None else folders.named_prefix(name)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
