"""Verify locks in their environments, and hold them to their project's code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.host import detect
from tfresolve.inputs.files import InputFile
from tfresolve.install import prefix
from tfresolve.install.environment import Environment
from tfresolve.lock import groups, lockfile
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.tasks.judging import Run, after_its_steps
from tfresolve.tasks.table import Task, in_order, tasks_in, tasks_of_project
from tfresolve.tasks.trying import TaskTrier
from tfresolve.verify import steps
from tfresolve.verify.code_step import CodeToCheck
from tfresolve.verify.report import Report, Status, Step
from tfresolve.verify.steps import VerifyOptions
from tfresolve.workflows import wine
from tfresolve.workflows.environments import environment_of, sources_of, warn_of_shortfalls
from tfresolve.workflows.hints import command_on
from tfresolve.workflows.installable import installable
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.session import Session


def verify(
    session: Session,
    locks: Sequence[LockOnDisk],
    place: Reference | None,
    bundles: Sequence[Reference],
    options: VerifyOptions,
    under_wine: bool,
    code: bool = False,
    tasks: bool = False,
) -> Iterator[Report]:
    """Install and verify each lock, and yield its report. One for another platform isn't run.

    With `code`, each is held to its project's code, as a lock from `revive` always is.
    """
    computer = detect.this_computer()
    wine_program = wine.find() if under_wine else ""
    platforms = [computer.platform, *([wine.PLATFORM] if under_wine else [])]
    runnable = [found for found in locks if found.lock.platform in platforms]
    if place and len(runnable) > 1:
        raise InputError("--prefix holds one environment", hint="name one lock")
    for found in runnable:
        warn_of_shortfalls(session, found)
    if computer.driver_fault:  # The machine is meant to have a GPU, so no step may be skipped.
        options = replace(options, allow_no_gpu=False)
    for found in locks:
        lock, environment = found.lock, environment_of(found, place)
        options = replace(options, code=_code_of(found, is_asked_for=code))
        if found not in runnable:
            reason = f"it is for {lock.platform}, and this machine is {computer.platform}"
            yield _report(lock, steps.not_run(lock, reason, options))
            continue
        if lock.platform != computer.platform:
            environment = wine.under_wine(environment, wine_program)
        sources = sources_of(session, found, bundles)
        # An environment that was installed without a group is verified as it is.
        left_out = groups.names_in(lock).intersection(prefix.left_out_of(environment.prefix))
        if left_out:
            session.progress.note(
                f"{lock.label} is installed without {', '.join(sorted(left_out))}"
            )
        installed = installable(session, found, environment, left_out)
        options = replace(
            options, install_command=command_on(found.folder, "install", prefix=place)
        )
        time_limit = options.task_time_limit
        try_task = _task_trier(session, found, environment, time_limit) if tasks else None
        if options.code and options.code.root == found.root:  # Or else it has other tasks.
            options = replace(options, code=replace(options.code, try_task=try_task))
        done = steps.verify(installed, environment, sources, session.progress, options)
        if tasks:
            done += [_task_step(name, done[0], try_task) for name in tasks_of_project(found.root)]
        yield _report(lock, done, bool(environment.wine))


def _report(lock: Lock, done: Sequence[Step], under_wine: bool = False) -> Report:
    return Report(lock.name, lock.platform, lockfile.fingerprint(lock), tuple(done), under_wine)


def _task_trier(
    session: Session, found: LockOnDisk, environment: Environment, time_limit: int
) -> Callable[[str], Run] | None:
    """Return a function that tries a task once, or None if there is no task or no sandbox."""
    tasks = tasks_of_project(found.root)
    if not tasks or environment.wine or not session.sandbox:
        return None
    sandboxed = replace(environment, sandbox=session.sandbox.reading_project(found.root))

    @cache
    def try_task(name: str) -> Run:
        trier = TaskTrier(sandboxed, found.root, time_limit, progress=session.progress)
        with trier.one_copy() as try_in_turn:
            return after_its_steps(try_in_turn(in_order(name, tasks)))

    return try_task


def _task_step(name: str, install: Step, try_task: Callable[[str], Run] | None) -> Step:
    """A task that stops at a need has neither passed nor failed."""
    title = f"task {name}"
    if install.status != "passed":
        return Step(title, "not run", "the install step failed")
    if not try_task:
        return Step(title, "not run", "there is no sandbox to try it in")
    run = try_task(name)
    status: Status = "passed" if run.works else "not run" if run.passed else "failed"
    detail = ": ".join(filter(None, [run.status, run.detail]))
    return Step(title, status, detail, run.output, "", tuple(run.findings))


def _main_task(file: InputFile) -> list[Task]:
    tasks, name = tasks_in(file), file.as_toml()["revive"].get("main-task")
    return in_order(name, tasks) if isinstance(name, str) and name in tasks else []


def _code_of(found: LockOnDisk, is_asked_for: bool) -> CodeToCheck | None:
    """Return the code that a lock is held to, if any."""
    flags = found.lock.input and found.lock.input.flags
    if flags and flags.files and not flags.pip:
        file = InputFile(found.root, Path(flags.files[0]))
        if file.is_request_file and file.location.is_file() and "revive" in file.as_toml():
            return CodeToCheck(file.location.parent, _revived_paths(file), _main_task(file))
    return CodeToCheck(found.root) if is_asked_for else None


def _revived_paths(file: InputFile) -> tuple[Path, ...]:
    table = file.as_toml()["revive"]
    paths = table.get("paths", []) if isinstance(table, dict) else None
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise InputError(
            f"{file.label}: `paths` under [revive] should be a list of texts",
            hint='write it as paths = ["train.py"]',
        )
    return tuple(map(Path, paths))
