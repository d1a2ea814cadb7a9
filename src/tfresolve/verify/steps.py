"""Runs the steps of `verify`, skipping those that a machine without a GPU may leave out."""

from collections.abc import Iterator
from dataclasses import dataclass

from tfresolve.errors import InstallError
from tfresolve.install import differences, prefix
from tfresolve.install.differences import Differences
from tfresolve.install.environment import Environment
from tfresolve.install.manifest import MANIFEST, STAMP
from tfresolve.knowledge.frameworks import Framework
from tfresolve.lock.model import Lock
from tfresolve.progress import Progress
from tfresolve.sources.gateway import Sources
from tfresolve.verify.code_step import CodeToCheck, check_code
from tfresolve.verify.framework_steps import TOGETHER, StepRunner, step_name
from tfresolve.verify.nvcc_step import check_nvcc
from tfresolve.verify.report import CODE_STEP, STEPS, TASK_TIME_LIMIT, TIME_LIMIT, Step

_MOST_LINES = 20


@dataclass(frozen=True)
class VerifyOptions:
    allow_no_gpu: bool = False
    time_limit: int = TIME_LIMIT
    task_time_limit: int = TASK_TIME_LIMIT
    code: CodeToCheck | None = None
    install_command: str = "tfresolve install"
    """The command that repairs this very environment."""


def not_run(lock: Lock, reason: str, options: VerifyOptions) -> list[Step]:
    """Return every step, skipped for this reason."""
    install, *own = STEPS
    names = [step_name(step, framework, lock) for framework in _frameworks_of(lock) for step in own]
    if len(lock.frameworks) > 1:
        names.append(TOGETHER)
    if options.code:
        names.append(CODE_STEP)
    return [Step(name, "not run", reason) for name in (install, *names)]


def verify(
    lock: Lock,
    environment: Environment,
    sources: Sources,
    progress: Progress,
    options: VerifyOptions,
) -> list[Step]:
    """Install the lock if need be, and run the steps."""
    install = _install_step(lock, environment, sources, progress, options.install_command)
    if install.status != "passed":
        return [install, *not_run(lock, "the install step failed", options)[1:]]
    return [install, *_steps_after_install(lock, environment, progress, options)]


def _install_step(
    lock: Lock, environment: Environment, sources: Sources, progress: Progress, command: str
) -> Step:
    """Install if need be, and hash every file. Later damage is reported, and not repaired."""
    if not prefix.was_installed(lock, environment.prefix):
        try:
            prefix.install(lock, environment, sources, progress)
        except InstallError as error:
            return Step("install", "failed", error.message, error.details, error.hint)
    progress.stage("checking the installed files")
    found = differences.find(environment.prefix, lock)
    if found:
        first, *others = _faults(found)
        hint = f"`{command}` brings the environment in line with the lock"
        return Step("install", "failed", first, _shortened(others), hint)
    data = [f"{path} is no package's, and is taken for data" for path in found.strays.data]
    detail = f"{len(lock.packages)} packages, and every file matches its hash"
    return Step("install", "passed", detail, _shortened(data))


def _faults(found: Differences) -> Iterator[str]:
    if found.has_damaged_manifest:
        yield f"tfresolve's own record, {STAMP} or {MANIFEST}, is missing or changed"
        return
    if found.moved_from:
        yield f"the environment was made at {found.moved_from}, and its scripts name that folder"
    replaced = {entry.name for entry in found.unwanted}
    yield from (f"{p.name} is missing" for p in found.missing if p.name not in replaced)
    yield from (f"{entry.name} is there, but not as locked" for entry in found.unwanted)
    yield from (f"{path} of {entry.name} is missing or changed" for entry, path in found.damaged)
    yield from (f"{path} is there, but no package installed it" for path in found.strays.code)


def _shortened(lines: list[str]) -> tuple[str, ...]:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return (*lines[:_MOST_LINES], *more)


def _steps_after_install(
    lock: Lock, environment: Environment, progress: Progress, options: VerifyOptions
) -> list[Step]:
    runner = StepRunner(lock, environment, progress, options.time_limit, options.allow_no_gpu)
    steps = [step for framework in _frameworks_of(lock) for step in runner.steps_of(framework)]
    if len(lock.frameworks) > 1:
        steps.append(runner.together(steps))
    if not (code := options.code):
        return steps
    if lock.stack.cuda and not environment.wine and any(task.is_build for task in code.main):
        steps += check_nvcc(environment.interpreter, lock.stack.cuda, code.root, options.time_limit)
    imported = steps[0]
    if imported.status != "passed":
        reason = imported.detail if imported.status == "not run" else "it needs the import"
        return [*steps, Step(CODE_STEP, "not run", reason)]
    progress.stage(f"verifying {lock.label}: {CODE_STEP}")
    return [*steps, check_code(environment.interpreter, code, options.time_limit)]


def _frameworks_of(lock: Lock) -> list[Framework]:
    return list(lock.frameworks) or [lock.framework]
