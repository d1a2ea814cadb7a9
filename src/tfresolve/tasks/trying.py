"""Try tasks for a limited time. In the sandbox, they work on a scratch copy of the project."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tfresolve.errors import InputError, InstallError
from tfresolve.files import scratch_folder
from tfresolve.install.environment import Environment
from tfresolve.install.runner import last_lines
from tfresolve.progress import SILENT, Progress
from tfresolve.sandbox.scratch_copy import scratch_copy
from tfresolve.tasks.judging import Run, judge
from tfresolve.tasks.running import command_of, folder_of, uses_shell
from tfresolve.tasks.table import Task
from tfresolve.tasks.watch import Watch

BUILD_TIME_LIMIT = 1800

_KEPT_LINES = 200
_KEPT_LINES_OF_A_BUILD = 1000
_FOR_PYTHON = {
    "PYTHONUNBUFFERED": "1",  # A command that is killed would take its last output with it.
    "PYTHONDONTWRITEBYTECODE": "1",
}
_ON_A_COPY = {"MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8"}

TryInTurn = Callable[[Sequence[Task]], list[Run]]


@dataclass(frozen=True)
class TaskTrier:
    environment: Environment
    root: Path
    time_limit: int
    on_a_copy: bool = True
    progress: Progress = SILENT

    @contextmanager
    def one_copy(self, first_on_path: Sequence[Path] = ()) -> Iterator[TryInTurn]:
        """Yield a function that tries a task after its steps, of which each runs only once.

        `first_on_path` comes before the installed packages.
        """
        with scratch_folder() as scratch:
            root = scratch_copy(self.root, scratch / "project") if self.on_a_copy else self.root
            runs: dict[str, Run] = {}

            def try_in_turn(tasks: Sequence[Task]) -> list[Run]:
                for task in tasks:
                    earlier = runs.get(task.name)
                    if not earlier or earlier.task != task or earlier.failed_to_write:
                        runs[task.name] = self._try(task, root, scratch, first_on_path)
                return [runs[task.name] for task in tasks]

            yield try_in_turn

    def _try(self, task: Task, root: Path, scratch: Path, first_on_path: Sequence[Path]) -> Run:
        if not task.command:
            return Run(task, "finished", exit_code=0)
        self.progress.brief_stage(f"running {task.command}")
        variables = self.environment.variables() | _FOR_PYTHON
        variables |= (_ON_A_COPY if self.on_a_copy else {}) | dict(task.env or {})
        if first_on_path:
            paths = [*map(str, first_on_path), variables.get("PYTHONPATH", "")]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        runner = self.environment.runner(variables).reading(*first_on_path)
        limit = max(self.time_limit, BUILD_TIME_LIMIT) if task.is_build else self.time_limit
        watch = Watch(scratch, limit)
        try:
            command, cwd = command_of(task, (), variables), folder_of(task, root)
            ended = runner.run(command, scratch, limit, cwd=cwd, watch=watch)
        except (InputError, InstallError) as error:
            return Run(task, "failed", error.message, 127, (error.message,))
        # Paths in the copy mean nothing to the user, so they start from the task's folder.
        printed = ended.output.replace(os.fsencode(f"{cwd}/"), b"")
        printed = printed.replace(os.fsencode(f"{root}/"), b"../" * len(Path(task.cwd).parts))
        output = tuple(
            last_lines(printed, _KEPT_LINES_OF_A_BUILD if task.is_build else _KEPT_LINES)
        )
        is_script = uses_shell(task) or bool(re.match(r"(ba)?sh |make\b|\S+\.sh\b", task.cmd))
        run = judge(task, ended.code, output, watch.was_at_work, is_script)
        if watch.stopped_for:
            return replace(
                run, status="failed", detail=f"it was stopped, since {watch.stopped_for}"
            )
        return run
