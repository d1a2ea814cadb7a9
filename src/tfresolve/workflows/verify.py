"""Verify locks in their environments, and hold them to their project's code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.host import detect
from tfresolve.inputs.files import InputFile
from tfresolve.install import prefix
from tfresolve.install.environment import Environment
from tfresolve.lock import groups, lockfile
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.tasks.judging import after_its_steps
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
        done = steps.verify(installed, environment, sources, session.progress, options)
        if tasks:
            done += _task_steps(session, found, environment, done[0], options.task_time_limit)
        yield _report(lock, done, bool(environment.wine))


def _report(lock: Lock, done: Sequence[Step], under_wine: bool = False) -> Report:
    return Report(lock.name, lock.platform, lockfile.fingerprint(lock), tuple(done), under_wine)


def _task_steps(
    session: Session, found: LockOnDisk, environment: Environment, install: Step, time_limit: int
) -> Iterator[Step]:
    """Yield a step for each task. One that stops at a need has neither passed nor failed."""
    tasks, obstacle = tasks_of_project(found.root), ""
    if install.status != "passed":
        obstacle = "the install step failed"
    elif tasks and (environment.wine or not session.sandbox):
        obstacle = "there is no sandbox to try it in"
    for name in tasks:
        if obstacle or not session.sandbox:
            yield Step(f"task {name}", "not run", obstacle)
            continue
        sandboxed = replace(environment, sandbox=session.sandbox.reading_project(found.root))
        trier = TaskTrier(sandboxed, found.root, time_limit, progress=session.progress)
        with trier.one_copy() as try_in_turn:
            run = after_its_steps(try_in_turn(in_order(name, tasks)))
        status: Status = "not run" if run.status.startswith("needs") else "passed"
        detail = ": ".join(filter(None, [run.status, run.detail]))
        findings = tuple(run.findings)
        yield Step(
            f"task {name}", status if run.passed else "failed", detail, run.output, "", findings
        )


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
