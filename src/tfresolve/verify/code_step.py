"""Runs the `code` step of `verify`, and puts its result in words."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfresolve.diagnose.findings import causes_of
from tfresolve.errors import Error, first_few
from tfresolve.install.runner import Runner
from tfresolve.scan.repository import scan_code
from tfresolve.tasks.judging import Run
from tfresolve.tasks.scripts import files_reached
from tfresolve.tasks.table import Task
from tfresolve.verify.names.blocking import blocking_places
from tfresolve.verify.names.check import unresolved
from tfresolve.verify.names.lookups import NameResult
from tfresolve.verify.report import CODE_STEP, Step

_MOST_EXPLAINED = 5


@dataclass(frozen=True)
class CodeToCheck:
    """The code that a lock is held to."""

    root: Path
    paths: tuple[Path, ...] = ()
    """If there are any, only these and what they import."""
    main: Sequence[Task] = ()
    """The main task, after those that it depends on."""
    try_task: Callable[[str], Run] | None = None
    """Given where the tasks may be run."""


def check_code(runner: Runner, code: CodeToCheck, time_limit: int) -> Step:
    """Check the code's names. With a main task, only a name that it reaches fails the step."""
    try:
        repository = scan_code(code.root, code.paths)
        check = unresolved(runner, repository, time_limit)
    except Error as error:
        return Step(CODE_STEP, "failed", error.message, error.details, error.hint)
    unread = [f"{s.path} was not read: {s.detail}; {s.hint}" for s in repository.unread]
    files = sum(not file.is_tooling for file in repository.files)
    if not files and not unread:
        return Step(CODE_STEP, "not run", "the project has no Python code to read")
    noun = "files" if files > 1 else "file"
    detail = f"{check.resolved} of {check.total} names resolve, in {files} {noun}"
    reached = files_reached(() if code.paths else code.main, repository)
    main = code.main[-1].name if code.main else ""
    run = code.try_task(main) if main and code.try_task else None
    if unread:
        detail += ", and some code was not read"
    elif not blocking_places(check.failures, repository, reached, run):
        groups = _by_error([*check.spared, *check.failures])
        spared = (f"fails if it is reached: {_describe_failures(group)}" for group in groups)
        return Step(CODE_STEP, "passed", detail, tuple(spared))
    groups = _by_error(check.failures)
    first = [group[0] for group in groups[:_MOST_EXPLAINED]]
    causes = {
        c.cause: c for one in first for c in causes_of(one.error, one.output, wants_gpu=False)
    }
    hints = []
    if any(failure.fault == "packages" for failure in check.failures):
        hints.append("`tfresolve revive` looks for the packages and versions that the code needs")
    if main and not run and not unread:
        hints.append(f"with --tasks, a name that the task {main} doesn't come to is only listed")
    lines = (*map(_describe_failures, groups), *unread)
    return Step(CODE_STEP, "failed", detail, lines, "; ".join(hints), tuple(causes.values()))


def _by_error(failures: Sequence[NameResult]) -> list[list[NameResult]]:
    """Group the failures that have one cause, as all the names in a missing package do."""
    groups: dict[tuple[str, str], list[NameResult]] = defaultdict(list)
    for failure in sorted(failures, key=lambda failure: failure.locations):
        groups[failure.failed_at or failure.name, failure.error].append(failure)
    return list(groups.values())


def _describe_failures(group: Sequence[NameResult]) -> str:
    place = first_few(sorted({location for failure in group for location in failure.locations}))
    error = group[0].error.partition("\n")[0]
    if group[0].status == "syntax-error":
        return f"{place}: {error}"
    return f"{place}: {group[0].failed_at or group[0].name}: {error}"
