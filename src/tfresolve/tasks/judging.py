"""Judge how a task ended, as a person who reads its output would."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from posixpath import normpath
from typing import Literal

from tfresolve.diagnose.findings import Finding, diagnose
from tfresolve.diagnose.system import missing_packages
from tfresolve.diagnose.tracebacks import EXCEPTION, LogLine, read_log
from tfresolve.knowledge.tools import first_compiler_error
from tfresolve.tasks.table import Task

Status = Literal[
    "finished", "running", "needs data", "needs network", "needs GPU", "failed", "not tried"
]

_MOST_LINES_AFTER_AN_ERROR = 3
_IGNORED = ("Exception ignored", "--- Logging error")
_GPU = re.compile(r"cuda|nvidia", re.IGNORECASE)
_LACKS_NVCC = re.compile(
    r"CUDA_?HOME|nvcc.*(not found|No such file|not be located)|(not found|No such file).*nvcc"
)
_PATH = re.compile(r"""(?:directory: |name = |File )[bu]?['"]([^'"]+)['"]|: (\S+); No such file""")
_WRITES = re.compile(
    r"""(save|dump|write|mkdir|to_(csv|excel|hdf|json|pickle)|FileHandler)\w*\(|baseFilename|['"][wa][bt+]*['"]"""
)


@dataclass(frozen=True)
class Run:
    """What became of a task."""

    task: Task
    status: Status
    detail: str = ""
    exit_code: int | None = None
    """None if it was stopped, or not tried."""
    output: tuple[str, ...] = ()
    steps: tuple["Run", ...] = ()
    """Those of the tasks that it depends on."""
    step: Task | None = None
    """The task before it at which it ended, if it did. The output is then that one's."""

    @property
    def works(self) -> bool:
        return self.status in ("finished", "running")

    @property
    def command(self) -> str:
        return self.task.command

    @property
    def passed(self) -> bool:
        return self.status != "failed"

    @cached_property
    def findings(self) -> list[Finding]:
        """What ended it, as far as the tables know."""
        return [] if self.works else _fatal_in(self.output)

    @property
    def error(self) -> LogLine | None:
        return _last_error(self.output)[0]

    @property
    def missing_path(self) -> str:
        found = _PATH.search(self.error.text) if self.error else None
        return normpath(found[1] or found[2]) if found else ""

    @property
    def failed_to_write(self) -> bool:
        """Whether the missing path is one that it wanted to make, and not to read."""
        frames = self.error.frames if self.error else ()
        # The functions that led to the last line of the repository's own may have any name.
        last_own = max((n for n, frame in enumerate(frames) if not frame.library), default=0)
        statements = (frame.statement for frame in frames[last_own:])
        return bool(self.missing_path) and any(map(_WRITES.search, statements))


def judge(
    task: Task, code: int | None, output: tuple[str, ...], was_at_work: bool, is_script: bool
) -> Run:
    """`code` is None at the time limit. A shell script may go on after its Python has failed."""
    ended = partial(Run, task, exit_code=code, output=output)
    if task.is_build and (failure := _failure_of_build(code, output)):
        return ended(*failure)
    error, lines_after = _last_error(output)
    has_crashed = error and (is_script or lines_after <= _MOST_LINES_AFTER_AN_ERROR)
    if code == 0 and not has_crashed:
        return ended("finished")
    if code is None and not has_crashed:
        if was_at_work:
            return ended("running", "what comes after the time limit was not tried")
        return ended("failed", "it only waited, and was stopped at the time limit")
    finding = next(reversed(_fatal_in(output)), None)
    last_line = output[-1] if output else f"it ended with exit code {code}"
    detail = error.text if error else finding.line if finding else last_line
    if task.notebook and last_line.startswith(task.notebook):
        detail += f" ({last_line})"
    status = _need_in(finding, task)
    if status == "needs data" and finding and finding.fault == "usage":
        detail = f"{task.source} leaves {task.placeholder} to you"
    run = ended(status, detail)
    lacks_a_program = status == "needs data" and any(missing_packages([detail]))
    return replace(run, status="failed") if run.failed_to_write or lacks_a_program else run


def after_its_steps(runs: Sequence[Run]) -> Run:
    """Return what becomes of the last task, since it starts only once its steps have ended well."""
    *steps, last = runs
    step = next((run for run in steps if not run.works), None)
    if not step or (last.status == "failed" and not step.task.is_build):
        return last
    return replace(step, task=last.task, step=step.task, detail=f"{step.task.name}: {step.detail}")


def _failure_of_build(code: int | None, output: tuple[str, ...]) -> tuple[Status, str] | None:
    """A script may go on after its compiler has failed. The first error causes the others."""
    if code is None:
        return "failed", "it didn't end within its time limit"
    if code and any(map(_LACKS_NVCC.search, output[-20:])):
        return "needs GPU", "it needs CUDA's compiler, nvcc"
    if first := first_compiler_error(output):
        return "failed", first
    return None


def _need_in(finding: Finding | None, task: Task) -> Status:
    match finding and finding.fault:
        case "data":
            return "needs data"
        case "usage" if task.placeholder and finding and not finding.line.startswith("EOFError"):
            return "needs data"
        case "network":
            return "needs network"
        case "system" if finding and _GPU.search(finding.line):
            return "needs GPU"
    return "failed"


def _fatal_in(output: Sequence[str]) -> list[Finding]:
    found = diagnose(output, wants_gpu=False)
    return [finding for finding in found if finding.is_fatal and not finding.harmless]


def _last_error(output: Sequence[str]) -> tuple[LogLine | None, int]:
    """Return the exception of the last traceback, and the number of lines after it.

    Python also prints those that it ignores, as from `__del__` or from a line of a log.
    """
    lines = list(read_log(output))
    errors: dict[int, int] = {}
    ignored = {line.traceback + 1 for line in lines if line.text.startswith(_IGNORED)}
    for position, line in enumerate(lines):
        if line.frames and line.traceback not in ignored and EXCEPTION.match(line.text):
            errors.setdefault(line.traceback, position)
    last = max(errors.values(), default=None)
    return (None, 0) if last is None else (lines[last], len(lines) - last - 1)
