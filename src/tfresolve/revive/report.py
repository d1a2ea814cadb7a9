"""Say what `revive` decided, how each round went, and what is left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from tfresolve.diagnose.findings import diagnose
from tfresolve.errors import first_few
from tfresolve.inputs.files import REQUEST_FILE
from tfresolve.knowledge import compilers
from tfresolve.lock import moves
from tfresolve.lock.model import Lock, Part
from tfresolve.model.versions import minor_of
from tfresolve.resolve.dependencies import PYTHON
from tfresolve.revive.departures import versions_in
from tfresolve.revive.era.own_index import MissingRelease
from tfresolve.revive.evidence.imports import Providers
from tfresolve.revive.outcomes import Round, Solved
from tfresolve.revive.request_file import date_in, lines_in, name_in, request_in
from tfresolve.revive.tasks import TaskList
from tfresolve.scan.facts import Repository, Skipped
from tfresolve.scan.import_graph import ImportGraph
from tfresolve.scan.weights import file_weights
from tfresolve.tasks.judging import Run, Status
from tfresolve.verify.names.lookups import NameResult
from tfresolve.workflows.lock import Locked

_MOST_MOVES = 3
_SKIPPED = {
    "syntax-error": "was read only in part",
    "environment": "is an environment, so it was not read",
    "vendored": "is a copy of a library, so only what the code imports of it was read",
}


@dataclass(frozen=True)
class Reason:
    """Why the request has one of its lines, and what that line led to."""

    subject: str
    choice: str
    reason: str


@dataclass(frozen=True)
class Unresolved:
    """One place in the code that doesn't work in the environment."""

    name: str
    file: str
    line: int
    cell: int
    """In a notebook, the number of the cell. Otherwise 0."""
    error: str
    hint: str
    blocking: bool = True
    """The main task reaches it."""


@dataclass(frozen=True)
class TaskResult:
    name: str
    command: str
    cwd: str
    source: str
    main: bool
    status: Status
    detail: str


@dataclass(frozen=True)
class Revival:
    revived: bool | None
    """None if nothing was checked."""
    locked: tuple[Locked, ...]
    decisions: tuple[Reason, ...]
    notes: tuple[str, ...]
    """What the repository says, and the request doesn't follow."""
    rounds: int = 0
    unresolved: tuple[Unresolved, ...] = ()
    working_files: tuple[str, ...] = ()
    """The files whose names all resolve, with all that they import. Entry points come first."""
    run: Run | None = None
    prefix: Path | None = None
    unchecked_because: str = ""
    tasks: tuple[TaskResult, ...] = ()


def result_of(run: Run, main: str, repository: Repository) -> TaskResult:
    task = run.task
    facts = (task.name, task.command, task.cwd, task.source)
    detail = run.detail
    if run.status in ("needs data", "needs network") and repository.downloads:
        parts = [part for part in reversed(run.missing_path.split("/")) if len(part) > 2]
        naming = (place for part in parts for place, line in repository.downloads if part in line)
        detail += f"; see {next(naming, repository.downloads[0][0])}"
    return TaskResult(*facts, task.name == main, run.status, detail)


def reasons_of(solved: Solved) -> Iterator[Reason]:
    """Yield each line of the request with the version that it led to, and its comment as it is."""
    lock = solved.locks[0]
    versions, request = versions_in(lock), request_in(solved.file, lock.name)
    titles = {PYTHON: str(Part.PYTHON)} | {f.name: f.title for f in lock.frameworks}
    for line in lines_in(request):
        if version := versions.pop(line.name, None):
            title, reason = titles.get(line.name), line.reason
            of_lock = next((d.reason for d in lock.decisions if d.subject == title), "")
            if lock.request.compat_v1 and line.name == lock.framework.name:
                reason = "; ".join(filter(None, [of_lock, reason]))
            written = canonicalize_name(name_in(line.text.rpartition("::")[2]))
            yield Reason(title or written, version, reason or of_lock)
    if date := date_in(request):
        yield Reason("Date", *date)


def unlocked_compilers(
    repository: Repository, tasks: TaskList, locks: Sequence[Lock]
) -> Iterator[str]:
    """Say which compilers a build needs that a lock lacks."""
    build = next((task for task in tasks.tasks.values() if task.is_build), None)
    if not build:
        return
    for lock in locks:
        names, cuda = {package.name for package in lock.conda}, lock.stack.cuda
        if compilers.GCC not in names:
            yield f"`{build.cmd}` needs a compiler of the system on {lock.platform}"
        if cuda and repository.native.has_cuda and compilers.NVCC not in names:
            yield (
                f"no channel has nvcc {minor_of(cuda.version)} for {lock.platform}, so install "
                "that CUDA toolkit or load its module; `tfresolve verify` checks it"
            )


def describe_round(tried: Round, before: Lock | None) -> str:
    names, lock = tried.names, tried.lock
    line = f"Round {tried.number}: {names.resolved} of {names.total} names resolve"
    moved = [move for move in moves.between(before, lock) if move.after] if before else []
    if moved:
        asked = {spec.name for spec in (*lock.request.pip, *lock.request.constraints)}
        moved.sort(key=lambda move: move.name not in asked)
        line += f", with {first_few([f'{move.name} {move.after}' for move in moved], _MOST_MOVES)}"
    for failure in names.failures[:1]:
        line += f"; {failure.failed_at or failure.name} fails ({failure.locations[0]})"
    if spared := sorted({place for failure in names.spared for place in failure.locations}):
        line += f"; {first_few(spared)} would fail if reached (`tfresolve verify` says why)"
    for unread in tried.repository.unread[:1]:
        line += f"; {unread.path} was not read"
    if tried.run:
        line += f"; {tried.run.task.name}: {tried.run.status}"
        line += f" ({tried.run.detail})" if tried.failed_run else ""
    return line


def describe_skipped(skipped: Skipped) -> str:
    detail = f": {skipped.detail}" if skipped.detail else ""
    hint = f"; {skipped.hint}" if skipped.hint else ""
    return f"{skipped.path} {_SKIPPED.get(skipped.kind, 'was not read')}{detail}{hint}"


def unproven_release(tried: Round, missing: MissingRelease | None) -> Iterator[Unresolved]:
    """That the names resolve says little of a release that is much later than the code's."""
    if missing and missing.is_far and not (tried.run and tried.run.works):
        error = f"{tried.lock.title} is much later than the code's, and no task has run with it"
        hint = f"{missing.pin.reason}, but {missing.cause}"
        yield Unresolved(tried.lock.framework.module, REQUEST_FILE, 0, 0, error, hint)


def unread_in(repository: Repository) -> list[Unresolved]:
    """Return the code that was not read, which counts as code that doesn't work."""
    other_way = "or name the files that you need: tfresolve revive PATH..."
    return [
        Unresolved(s.path, s.path, 0, 0, f"not read: {s.detail}", f"{s.hint}; {other_way}")
        for s in repository.unread
    ]


def unresolved_in(tried: Round, providers: Providers) -> list[Unresolved]:
    """Return each failing place, starting with the files that matter most."""
    weights, failures = file_weights(tried.repository.files), tried.names.failures
    hints = {e: _hint_for(f, providers) for e, f in {f.error: f for f in failures}.items()}
    found: list[Unresolved] = []
    for failure in failures:
        error, hint = failure.error.partition("\n")[0], hints[failure.error]
        found += (
            Unresolved(failure.name, p.path, p.line, p.cell, error, hint, tried.is_blocking(p))
            for p in failure.locations
        )
    return sorted(
        found, key=lambda u: (not u.blocking, -weights[u.file], u.file, u.cell, u.line, u.name)
    )


def _hint_for(failure: NameResult, providers: Providers) -> str:
    if failure.status == "no-module" and (hint := providers.hint_for(failure.name)):
        return hint
    if failure.fault == "packages":
        return ""
    findings = diagnose([*failure.output, failure.error], wants_gpu=False)
    fixes = (f"{f.cause}; {f.fix}" for f in findings if f.fault == failure.fault and f.fix)
    return next(fixes, "no other version would mend this")


def working_files(tried: Round) -> tuple[str, ...]:
    files = [file for file in tried.repository.files if not file.is_tooling]
    weights = file_weights(files)
    files.sort(key=lambda file: (not file.is_entry_point, -weights[file.path], file.path))
    imported = {path for file in files for path in file.local_imports}
    unread = imported - {file.path for file in tried.repository.files}
    spared = {place.path for failure in tried.names.spared for place in failure.locations}
    broken = tried.broken_files | ImportGraph(tried.repository).with_importers(unread | spared)
    return tuple(file.path for file in files if file.path not in broken)
