"""Install a draft's lock, check the code's names in it, and try the tasks."""

import shlex
import time
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from tfresolve.errors import BuildError
from tfresolve.files import scratch_folder
from tfresolve.host import detect
from tfresolve.install import prefix
from tfresolve.install.environment import Environment
from tfresolve.lock.model import Lock
from tfresolve.resolve import resolver
from tfresolve.resolve.previous import PreviousLocks
from tfresolve.revive.bisect import OverlayBisector
from tfresolve.revive.checkout import Checkout
from tfresolve.revive.outcomes import BuildFailed, Round, Solved, Unchecked
from tfresolve.revive.releases import without_the_gpu
from tfresolve.revive.supplied import supplied_by_repository
from tfresolve.revive.tasks import TIME_LIMIT, TaskList, TaskOptions, split_command
from tfresolve.tasks.judging import Run, after_its_steps
from tfresolve.tasks.table import in_order
from tfresolve.tasks.trying import TaskTrier, TryInTurn
from tfresolve.verify.names.check import unresolved
from tfresolve.verify.names.earlier import EarlierAnswers
from tfresolve.verify.report import TASK_TIME_LIMIT
from tfresolve.workflows import environments
from tfresolve.workflows import lock as lock_workflow
from tfresolve.workflows.installable import installable
from tfresolve.workflows.on_disk import LockOnDisk

IMPORT_TIME_LIMIT = 300
MOST_FOLDERS = 5
OTHER_TASKS_TIME_LIMITS = 5
"""The tasks beside the main one share this many time limits."""


@dataclass
class Trials:
    checkout: Checkout
    place: Path | None
    """The prefix that the user chose, if they did."""
    options: TaskOptions
    tasks: TaskList
    cleanup: ExitStack
    _searched: set[tuple[str, Hashable]] = field(default_factory=set)
    _answers: EarlierAnswers = field(default_factory=EarlierAnswers)

    def try_out(self, solved: Solved, number: int) -> Round | BuildFailed | Unchecked:
        checkout, progress = self.checkout, self.checkout.session.progress
        lock = next((one for one in solved.locks if one.platform == detect.platform_name()), None)
        if checkout.session.dry_run:
            return Unchecked(solved, "this is a dry run")
        if not lock:
            return Unchecked(solved, "the lock is for another platform")
        tried, place = self._what_to_install(solved, lock)
        if cause := self._needs_a_sandbox(solved, lock) or self._needs_a_sandbox(solved, tried):
            return Unchecked(solved, f"there is no sandbox here, and {cause}")
        install = partial(self._install, solved, tried, place)
        try:
            environment = install()
        except BuildError as error:
            return BuildFailed(solved, lock, error)
        progress.brief_stage("checking the code's names")
        repository, given = checkout.repository, self.options.time_limit
        # Under `--try`, a short limit is meant for the tasks, and an import may take longer.
        limit = (
            min(given, IMPORT_TIME_LIMIT) if given and not self.options.tries else IMPORT_TIME_LIMIT
        )
        self._answers.forget_what_changed(environment)
        names, run = unresolved(environment.interpreter, repository, limit, self._answers), None
        if self.tasks.main and (self.options.run or self.options.tries):
            run = self._try_main(environment)
        sources = lock_workflow.sources_for(checkout.session, solved.plan)
        bisector = OverlayBisector(
            install, repository, sources, progress, self._try_main, limit, self._searched
        )
        return Round(solved, lock, number, repository, names, run, bisector, checkout.reached)

    def try_the_others(self, best: Round) -> list[Run]:
        """Return a run for each task. Under `--try`, they are tried while there is time."""
        runs = {run.task.name: run for run in ((*best.run.steps, best.run) if best.run else ())}
        if self.options.tries and self.tasks.tasks.keys() - runs.keys():
            environment = self._install(best.solved, *self._what_to_install(best.solved, best.lock))
            deadline = time.monotonic() + OTHER_TASKS_TIME_LIMITS * self._time_limit
            with self._trier(environment).one_copy() as try_in_turn:
                # Trying a task may add another, which makes its folders.
                while name := next((name for name in self.tasks.tasks if name not in runs), None):
                    if time.monotonic() > deadline:
                        break
                    runs[name] = self._try(name, try_in_turn)[-1]
        detail = "the time for side tasks was used up" if self.options.tries else ""
        return [runs.get(n, Run(task, "not tried", detail)) for n, task in self.tasks.tasks.items()]

    @property
    def _time_limit(self) -> int:
        return self.options.time_limit or (TASK_TIME_LIMIT if self.options.tries else TIME_LIMIT)

    def _trier(self, environment: Environment) -> TaskTrier:
        session = self.checkout.session
        on_a_copy = self.options.tries or self.options.sandboxes_run
        environment = environment if on_a_copy else replace(environment, sandbox=None)
        return TaskTrier(
            environment, session.project, self._time_limit, on_a_copy, session.progress
        )

    def _try_main(self, environment: Environment, first_on_path: Sequence[Path] = ()) -> Run:
        with self._trier(environment).one_copy(first_on_path) as try_in_turn:
            *steps, run = self._try(self.tasks.main, try_in_turn)
        return replace(run, steps=tuple(steps))

    def _try(self, name: str, try_in_turn: TryInTurn) -> list[Run]:
        """Try a task after its steps. It gets one for each folder that it lacks to write to.

        It loses a step that fails and that it works without, such as a build for the GPU.
        """
        before, root = self.tasks, self.checkout.session.project
        made: Path | None = None
        for _ in range(MOST_FOLDERS):
            tasks = in_order(name, self.tasks.tasks)
            if self.options.run and name == self.tasks.main:  # With the secrets that were typed.
                tasks[-1] = replace(tasks[-1], cmd=shlex.join(split_command(self.options.run)))
            runs = try_in_turn(tasks)
            missing = {
                (root / r.task.cwd / r.missing_path).parent: r for r in runs if r.missing_path
            }
            if made in missing:  # The folder didn't help, so the file is one to read.
                self.tasks = before
                break
            mended = {
                f: self.tasks.with_folder_for(r) for f, r in missing.items() if not f.is_dir()
            }
            made, more = next(((f, m) for f, m in mended.items() if m), (None, None))
            if not more:
                break
            before, self.tasks = self.tasks, more
        *steps, last = runs = [run for run in runs if run.task.name in self.tasks.tasks]
        if last.works and name not in self.tasks.users:
            self.tasks = self.tasks.without_steps(name, [s.task.name for s in steps if not s.works])
        else:
            last = after_its_steps(runs)
        return [*steps, replace(last, task=self.tasks.tasks[name])]

    def keep(self, best: Round) -> Path:
        """Return the prefix, with the lock of this round in it."""
        return self._install(best.solved, best.lock, self.place).prefix

    def _needs_a_sandbox(self, solved: Solved, lock: Lock) -> str | None:
        """Return what the repository supplies, if nothing here would confine it."""
        session, typed = self.checkout.session, self.checkout.user_input.sources
        if not session.lacks_sandbox or session.allow_build:
            return None
        return next(supplied_by_repository(lock, solved.plan.gathered.index_url, typed), None)

    def _what_to_install(self, solved: Solved, lock: Lock) -> tuple[Lock, Path | None]:
        """A GPU build that can't be imported here is tried as its CPU build, in a spare folder."""
        cuda, session = lock.stack.cuda, self.checkout.session
        needs_more = cuda and (cuda.import_needs == "driver" or cuda.supplier == "system")
        if not cuda or not cuda.import_needs or not needs_more or detect.this_computer().gpus:
            return lock, self.place
        session.progress.note(
            "this GPU build can't be imported here, so the code is checked with the CPU build"
        )
        request = replace(without_the_gpu(lock.request), platforms=(lock.platform,))
        sources = lock_workflow.sources_for(session, solved.plan)
        return resolver.resolve(request, sources, PreviousLocks((lock,)))[0], self._spare

    @cached_property
    def _spare(self) -> Path:
        return self.cleanup.enter_context(scratch_folder()) / "cpu"

    def _install(self, solved: Solved, lock: Lock, place: Path | None) -> Environment:
        session = self.checkout.session
        found = LockOnDisk(lock, solved.plan.folders[lock.platform], session.project)
        sandbox = session.sandbox and session.sandbox.reading(*self.checkout.trust.chosen_paths)
        environment = replace(environments.environment_of(found, place), sandbox=sandbox)
        lock = installable(session, found, environment)
        if not prefix.is_current(lock, environment.prefix):
            sources = lock_workflow.sources_for(session, solved.plan)
            prefix.install(lock, environment, sources, session.progress, hash_all=False)
        return environment
