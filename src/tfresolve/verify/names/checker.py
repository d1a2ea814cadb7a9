"""Running `payload/check_names.py`, and starting it again after a library brings it down."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from tfresolve.errors import InstallError
from tfresolve.files import scratch_folder
from tfresolve.install.runner import HOW_TO_REPAIR, ProcessResult, Runner, last_lines, read_result
from tfresolve.knowledge import frameworks, tables
from tfresolve.knowledge.modules import is_under
from tfresolve.scan.facts import Call

Status = Literal[
    "resolved",
    "no-module",  # The top module is absent.
    "no-name",  # A submodule or an attribute is absent.
    "no-local-module",  # The code imports a module of its own, and no file holds it.
    "bad-call",
    "import-error",  # The library itself fails as it is imported.
    "crashed",
    "timed-out",
    "syntax-error",
]

_HEADLESS = {"MPLBACKEND": "Agg", "QT_QPA_PLATFORM": "offscreen", "SDL_VIDEODRIVER": "dummy"}
_LIBRARY_FAILURES = ("import-error", "crashed", "timed-out")
_OUTPUT_LINES = 200


@dataclass(frozen=True)
class Lookup:
    """A dotted name to find, after importing `module`."""

    name: str
    module: str
    call: Call | None = None
    is_star: bool = False
    """`from module import *` must bind it."""
    is_strict: bool = False
    """Submodules on the way count only if something has imported them."""


@dataclass(frozen=True)
class Source:
    """A file to compile."""

    name: str
    path: str
    cells: tuple[tuple[int, str], ...] | None = None
    """For a notebook, the number and the code of each cell."""


@dataclass(frozen=True)
class Answer:
    status: Status
    error: str = ""
    exception: str = ""
    at: str = ""
    """How much of the name was being looked up when it failed."""
    parameter: str = ""
    output: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    """The module of each frame of the traceback."""
    submodules: tuple[str, ...] = ()
    """Those on the way to the name that their package doesn't import by itself."""
    is_unimported: bool = False
    line: int = 0
    cell: int = 0
    started: float = 0
    """For "timed-out", the seconds that earlier tasks had used up."""
    imported: frozenset[str] = field(default=frozenset(), compare=False)
    """The top modules that its process had tried to import by then."""


@dataclass(frozen=True)
class _Decorator:
    file: str
    wrapper: str


Task = Lookup | Source
ByLibrary = dict[str, dict[Task, Answer]]


@dataclass(frozen=True)
class NameChecker:
    runner: Runner
    root: Path
    time_limit: int
    """In seconds, for each process."""
    known: ByLibrary = field(default_factory=dict)
    """Answers that need no process. Those about each further library that loads are added."""

    def answer_all(self, tasks: Iterable[Task]) -> dict[Task, Answer]:
        """Answer every task, in one process unless a library fails.

        A library is blamed only if it also fails with no other imported before it. Its failure
        then answers for every name that lies behind the same module, so it costs its time once.
        """
        answers = {task: answer for own in self.known.values() for task, answer in own.items()}
        # Within a library they keep the code's order, since one import may enable another name.
        ordered = sorted(dict.fromkeys(tasks), key=_frameworks_first)
        pending = [task for task in ordered if task not in answers]
        while pending:
            library = _top(pending[0])
            earlier = [t for t in ordered if _top(t) == library and _is_found(t, answers)]
            batch = earlier + pending
            found = self.run(batch)
            failure = found[-1]
            if failure.status in _LIBRARY_FAILURES:
                had_time = failure.status == "timed-out" and failure.started < self.time_limit / 2
                if had_time or _top(batch[len(found) - 1]) == library:
                    answers |= {task: failure for task in pending if _needs(task, failure.at)}
                else:
                    found.pop()
            answers |= zip(batch, found, strict=False)
            pending = [task for task in pending if task not in answers]
        for library, own_tasks in groupby(ordered, _top):
            own = {task: answers[task] for task in own_tasks}
            if all(answer.status not in _LIBRARY_FAILURES for answer in own.values()):
                self.known[library] = own
        return answers

    def run(self, tasks: Sequence[Task]) -> list[Answer]:
        """Answer the tasks in order, as far as one process gets, which is one task at least."""
        ended, journal = self._start(tasks)
        answers = list(_answers_in(journal))
        if not journal:
            raise InstallError(
                f"{self.runner.python} did not start",
                details=last_lines(ended.output),
                hint=HOW_TO_REPAIR,
            )
        if "answer" in journal[-1]:
            return answers
        at, output = journal[-1]["at"], tuple(last_lines(ended.output, _OUTPUT_LINES))
        if ended.code is not None:
            return [*answers, Answer("crashed", ended.ending, at=at, output=output)]
        error, started = ended.ending, journal[-1]["seconds"]
        return [*answers, Answer("timed-out", error, at=at, output=output, started=started)]

    def _start(self, tasks: Sequence[Task]) -> tuple[ProcessResult, list[dict[str, Any]]]:
        job = {
            "root": self.runner.wine_path(self.root),
            "pass_through": [
                f"{row.file}:{row.wrapper}" for row in tables.read_rows(_Decorator, "decorators")
            ],
            "tasks": [asdict(task) for task in tasks],
        }
        python = self.runner.with_variables(**_HEADLESS)
        with scratch_folder() as scratch:
            ended = python.run_script("check_names.py", job, scratch, self.time_limit, flags="-BS")
            *whole_lines, _ = read_result(scratch / "journal.jsonl").split(b"\n")
        return ended, [json.loads(line) for line in whole_lines]


def _needs(task: Task, module: str) -> bool:
    return isinstance(task, Lookup) and is_under(task.name, [module])


def _is_found(task: Task, answers: dict[Task, Answer]) -> bool:
    return isinstance(task, Lookup) and task in answers and answers[task].status == "resolved"


def _top(task: Task) -> str:
    return task.name.partition(".")[0] if isinstance(task, Lookup) else ""


def _frameworks_first(task: Task) -> tuple[bool, str]:
    """They are the slowest to import, so their answers should rest on no library before them."""
    return _top(task) not in frameworks.all_frameworks(), _top(task)


def _answers_in(journal: Iterable[dict[str, Any]]) -> Iterator[Answer]:
    imported: frozenset[str] = frozenset()
    for entry in (entry for entry in journal if "answer" in entry):
        if entry["imported"]:
            imported = imported.union(entry["imported"])
        given = entry["answer"].items()
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in given}
        yield Answer(**fields, imported=imported)
