"""Lock a draft, from the very text of `tfresolve.toml` that is written if the draft is kept."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from tfresolve.errors import Error
from tfresolve.host import detect
from tfresolve.inputs.config import configs_in
from tfresolve.inputs.files import REQUEST_FILE, InputFile, text_to_save
from tfresolve.inputs.gather import gather
from tfresolve.install.early_downloads import EarlyDownloads
from tfresolve.knowledge import frameworks
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options
from tfresolve.model.versions import minor_of
from tfresolve.resolve import resolver
from tfresolve.resolve.previous import NO_PREVIOUS_LOCKS
from tfresolve.resolve.solution import Failure
from tfresolve.revive import earlier_lock
from tfresolve.revive.checkout import Checkout
from tfresolve.revive.draft import Draft, Line
from tfresolve.revive.evidence.python_path import missing_folders
from tfresolve.revive.outcomes import Solved, Unsolved
from tfresolve.revive.recipe import Rank
from tfresolve.revive.request_file import Setting
from tfresolve.revive.tasks import TaskList
from tfresolve.workflows import lock as lock_workflow
from tfresolve.workflows.lock import Locked, Plan

_GPU_KEYS = ("gpu-model", "compute-capability", "driver")


@dataclass
class Locker:
    checkout: Checkout
    output: Path
    written: Sequence[Locked] = ()
    _replaced: set[Path] = field(default_factory=set)

    def as_found(self) -> Solved | None:
        """Return the locks of the file on disk, if it was made from the same files and flags."""
        checkout, session = self.checkout, self.checkout.session
        file, record = checkout.user_input.file.file, checkout.user_input.file.record
        if "inferred" not in record or checkout.user_input.file.is_new:
            return None
        then = (record.get("paths", []), record.get("read", {}))
        if then != (list(checkout.paths), checkout.declared.digests):
            return None
        if _has_notebook(checkout.tasks) and not _has_notebook(checkout.user_input.file.tasks):
            return None  # It needs more packages.
        if checkout.user_input.changes_the_file or not self._is_for_this_machine():
            return None
        if any(f"${{{name}}}" not in file.text for name in session.allow_env or ()):
            return None  # A line that was left out may count now.
        plan = self._plan_of(file)
        try:
            locks = lock_workflow.locks_of(session, plan)
        except Error as error:
            session.progress.note(f"{REQUEST_FILE} doesn't lock as it is: {error.message}")
            return None
        return Solved(file, plan, tuple(locked.lock for locked in locks))

    def lock(self, draft: Draft) -> Solved | Unsolved:
        """Lock a draft. The versions of its previous locks stay, unless the era has changed."""
        file, previous = self._file_of(draft), draft.recipe.previous
        plan = self._plan_of(file)
        if not all(_is_of_era(lock, draft) for lock in previous.locks):
            previous = NO_PREVIOUS_LOCKS
        sources = lock_workflow.sources_for(self.checkout.session, plan)
        if not (previous.locks or self.checkout.session.dry_run):
            sources.on_likely_files = partial(self._early_downloads.start, sources)
        result = resolver.solve(plan.gathered.request, sources, previous)
        if isinstance(result, Failure):
            return Unsolved(draft, result)
        locks = lock_workflow.named(resolver.locks_of(result), plan)
        return Solved(file, plan, tuple(locks), draft, tuple(result.solutions))

    def write(self, solved: Solved, tasks: TaskList) -> None:
        """Write the request, its tasks and its locks together."""
        session, user_input = self.checkout.session, self.checkout.user_input
        file, seen = user_input.file.with_tasks(solved.file, tasks), user_input.seen
        also = {} if file.unsaved is None else {file.location.resolve(): text_to_save(file)}
        results = lock_workflow.write(session, solved.plan, solved.locks, also, seen)
        seen.update({path: text.encode() for path, text in also.items()})
        before = {locked.folder: locked.earlier for locked in self.written}
        self.written = [replace(r, earlier=before.get(r.folder, r.earlier)) for r in results]

    @cached_property
    def _early_downloads(self) -> EarlyDownloads:
        return EarlyDownloads(detect.platform_name(), self.checkout.session.progress)

    def _is_for_this_machine(self) -> bool:
        implied, file = self.checkout.user_input.settings, self.checkout.user_input.file
        keys = ("platforms", "glibc", "no-avx", *(_GPU_KEYS if file.value_of("gpu") else ()))
        return all(file.value_of(key) == implied[key].value for key in keys if key in implied)

    def _file_of(self, draft: Draft) -> InputFile:
        checkout, user_input = self.checkout, self.checkout.user_input
        digests = checkout.declared.digests
        named = [name for name in map(posixpath.normpath, checkout.named_files) if name in digests]
        record = {"paths": list(checkout.paths), "named": named, "read": digests}
        lines = [line for line in draft.lines() if self._is_to_write(line, draft)]
        settings = self._settings_of(draft) | self._settings_of_repository(draft)
        return user_input.file.rewritten(
            settings, user_input.lines, lines, user_input.replaced, record
        )

    def _is_to_write(self, line: Line, draft: Draft) -> bool:
        """A line that the user deleted stays deleted, unless the code needs its package."""
        package = draft.packages.get(line.name)
        if package and package.rank >= Rank.CODE and line.key != "constraints":
            return package.rank is not Rank.USER
        return not self.checkout.user_input.file.was_deleted(line)

    def _settings_of(self, draft: Draft) -> dict[str, Setting]:
        user_input, default = self.checkout.user_input, frameworks.default()
        settings, given = dict(user_input.settings), user_input.options
        if user_input.asked.implies_gpu and not (draft.era.framework and draft.era.fits_gpu):
            settings = {key: value for key, value in settings.items() if key not in _GPU_KEYS}
            settings["gpu"] = Setting(False, "the code can't use this machine's GPU")
        if given.tensorflow and draft.era.framework is not default:
            settings["tensorflow"] = Setting(False, f"the code doesn't use {default.title}")
        if draft.stand_in and not given.compat_v1:
            settings["compat-v1"] = Setting(True, draft.stand_in.reason)
        if (held := draft.recipe.cpu_only) and not given.cpu_only:
            settings["cpu-only"] = Setting(sorted(held), held[min(held)])
        if draft.era.variant:
            settings["torch-index"] = Setting(draft.era.variant, "the repository names this index")
        if draft.day and not user_input.asked.as_of:
            settings["as-of"] = Setting(str(draft.day.date), draft.day.reason)
        return settings

    def _settings_of_repository(self, draft: Draft) -> dict[str, Setting]:
        checkout, user_input, settings = self.checkout, self.checkout.user_input, {}
        if (folders := missing_folders(checkout.repository)) and not user_input.options.python_path:
            script = next(iter(folders.values()))
            settings["python-path"] = Setting(list(folders), f"{script} imports modules from there")
        declared = checkout.declared
        links = [*declared.find_links, *draft.recipe.wheel_pages]
        places = {"extra-index-urls": declared.extra_indexes, "find-links": links}
        for key, urls in places.items():
            if urls and key not in user_input.settings and key not in user_input.file.users_part:
                settings[key] = Setting(
                    urls,
                    "the repository names it"
                    if draft.recipe.wheel_pages
                    else "a requirement file names it",
                )
        return settings

    def _plan_of(self, file: InputFile) -> Plan:
        checkout, session = self.checkout, self.checkout.session
        name = checkout.user_input.file.name
        (config,) = configs_in(file, Options(name=name, files=(REQUEST_FILE,)))
        config, typed = replace(config, trust=checkout.trust), checkout.user_input.typed
        gathered = gather(config, checkout.user_input.options.platforms, None, os.environ)
        gathered = replace(
            gathered,
            logins=(*checkout.logins, *gathered.logins),
            trusted_hosts=(),  # Whose certificate goes unchecked is for the user to say.
            allow_build=session.allow_build,
        )
        plan = lock_workflow.plan_for(gathered, session.project, self.output, file)
        new = replace(gathered.request, files=(REQUEST_FILE, *checkout.declared.main_files))
        for folder in plan.folders.values():
            if lock := earlier_lock.read(folder, checkout.trust):
                earlier_lock.refuse_to_lose(lock, folder, new, typed, session.project)
                if REQUEST_FILE not in lock.options.files and folder not in self._replaced:
                    self._replaced.add(folder)
                    session.progress.note(
                        f"{folder.as_posix()} is from `tfresolve lock`, and this replaces it"
                    )
        return plan


def _has_notebook(tasks: TaskList) -> bool:
    return any(task.notebook for task in tasks.tasks.values())


def _is_of_era(lock: Lock, draft: Draft) -> bool:
    series = draft.stand_in.series if draft.stand_in else draft.era.release
    return not series or minor_of(lock.stack.release) == minor_of(series)
