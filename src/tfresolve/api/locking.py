"""From requests to locks on disk, keeping what earlier ones hold."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.api import project
from tfresolve.errors import InputError
from tfresolve.host import detect
from tfresolve.host.network import USERS_OWN, Network
from tfresolve.inputs import edits, meaning
from tfresolve.inputs.gather import Gathered
from tfresolve.lock import audit, breaks, fit, folder, lockfile, moves
from tfresolve.lock.exports import conda_lock, environment
from tfresolve.lock.model import Lock
from tfresolve.lock.moves import Move
from tfresolve.model.settings import Settings
from tfresolve.progress import SILENT, Progress
from tfresolve.resolve.wishes import lock_name

if TYPE_CHECKING:
    from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class Locked:
    lock: Lock
    folder: Path
    earlier: Lock | None
    """The lock that was in that folder before."""

    @property
    def moves(self) -> tuple[Move, ...]:
        return moves.between(self.earlier, self.lock) if self.earlier else ()


@dataclass(frozen=True)
class Plan:
    gathered: Gathered
    name: str
    folders: Mapping[str, Path]
    """By platform."""
    root: Path = Path()
    freed: frozenset[str] = frozenset()
    afresh: bool = False


def lock(
    *requests: Gathered,
    output: str | os.PathLike[str] = folder.DEFAULT_ROOT,
    dry_run: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> list[Locked]:
    """Resolve requests and write `output/NAME/PLATFORM/`, all or nothing.

    Every version that is locked there already stays if it still fits.
    """
    output = Path(output)
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} isn't a folder", hint="give --output another place")
    plans = []
    for gathered in requests:
        name, platforms = lock_name(gathered.request), gathered.request.platforms
        folders = {platform: output / name / platform for platform in platforms}
        plans.append(Plan(project.anchored(gathered, output), name, folders))
    results = carry_out(plans, dry_run, network, progress)
    for locked in results:
        _warn_of_what_is_left_out(locked, progress)
    return results


def carry_out(
    plans: Sequence[Plan], dry_run: bool, network: Network, progress: Progress
) -> list[Locked]:
    for note in network.notes:
        progress.note(note)
    results: list[Locked] = []
    contents: dict[Path, str] = {}
    for plan in plans:
        with _Run(plan, network, progress) as run:
            for locked in run.locks():
                results.append(locked)
                contents |= {} if dry_run else run.files(locked)
    folder.write(contents)
    for warning in dict.fromkeys(w for locked in results for w in locked.lock.warnings):
        progress.warn(warning)
    for locked in results:
        _warn_of_this_machine(locked.lock, progress)
    return results


class _Run(ExitStack):
    """One plan's work. The solvers and the network are loaded only if something needs them."""

    def __init__(self, plan: Plan, network: Network, progress: Progress) -> None:
        super().__init__()
        self._plan = plan
        self._network = network
        self._progress = progress
        self._opened: Sources | None = None
        given = plan.gathered
        settings = network.settings(given.index_url, given.logins, given.trusted_hosts)
        self._settings: Settings = replace(settings, project_dir=plan.root)

    def locks(self) -> list[Locked]:
        folders = self._plan.folders
        earlier = {p: lock for p, place in folders.items() if (lock := self._earlier(place, p))}
        stands = len(earlier) == len(folders) and all(map(self._stands, earlier.values()))
        locks = list(earlier.values()) if stands else self._resolve(list(earlier.values()))
        return [Locked(lock, folders[lock.platform], earlier.get(lock.platform)) for lock in locks]

    def files(self, locked: Locked) -> dict[Path, str]:
        lock, place = locked.lock, locked.folder
        files = {
            place / lockfile.FILE_NAME: lockfile.render(lock),
            place / environment.FILE_NAME: environment.render(lock),
        }
        path, sources = place / conda_lock.FILE_NAME, self._settings.identity(lock.request)
        if not conda_lock.is_current(path, lock, sources):
            self._sources().look_up(lock.pip)
            files[path] = conda_lock.render(lock, self._sources().public_url_of, sources)
            if self._settings.is_mirrored:
                self._progress.note(
                    "conda-lock.yml has your mirror's addresses; the other two files have none"
                )
        return files

    def _earlier(self, place: Path, platform: str) -> Lock | None:
        if not (place / lockfile.FILE_NAME).is_file():
            return None
        try:
            lock = lockfile.read(place / lockfile.FILE_NAME)
        except lockfile.Damaged as error:
            self._progress.warn(
                f"{error.message}, so none of its versions is kept: {error.details[0]}"
            )
            return None
        return lock if lock.platform == platform else None

    def _stands(self, lock: Lock) -> bool:
        """Whether resolving again could only give the same."""
        plan, then, now = self._plan, lock.input, self._plan.gathered.input
        if plan.afresh or plan.freed or not then or not now or then.flags != now.flags:
            return False
        old, new = lock.request, plan.gathered.request
        return (
            (lock.name, old.platforms, old.as_of, old.root)
            == (plan.name, new.platforms, new.as_of, new.root)
            and not any(meaning.differences(then.says, dict.fromkeys(now.says, "")))
            and not any(project.local_changes(lock, plan.root))
            and not audit.faults(lock)
            and not breaks.newly_known(lock)
        )

    def _resolve(self, earlier: Sequence[Lock]) -> list[Lock]:
        plan, gathered = self._plan, self._plan.gathered
        if self._network.ignores_extra_indexes:
            self._progress.note(
                "the extra indexes in pip's settings are left out; name one with --extra-index-url"
            )
        self._progress.stage("resolving")
        sources = self._sources()
        from tfresolve.resolve.kept import Kept
        from tfresolve.resolve.resolver import resolve

        if gathered.allow_build:
            from tfresolve.workflows.builder import Builder

            sources.metadata.build = Builder(sources, self._progress).of_sdist
        locks = resolve(gathered.request, sources, Kept(tuple(earlier), plan.freed, plan.afresh))
        return [replace(lock, name=plan.name, input=gathered.input) for lock in locks]

    def _sources(self) -> "Sources":
        from tfresolve.sources.gateway import Sources

        if not self._opened:
            self._opened = self.enter_context(Sources(self._settings, self._plan.gathered.request))
        return self._opened


def _warn_of_what_is_left_out(locked: Locked, progress: Progress) -> None:
    """It is easy to forget a flag or a package when typing a request again."""
    lock, earlier = locked.lock, locked.earlier
    if not earlier or earlier is lock:
        return
    left = [p for p in earlier.request.platforms if p not in lock.request.platforms]
    if left := [p for p in left if (locked.folder.parent / p).is_dir()]:
        progress.warn(
            f"{lock.name} was also locked for {' and '.join(left)}, which stays as it was"
        )
    typed = edits.families_in(earlier.input.flags, earlier) if earlier.input else set()
    gone = sorted(typed & {move.name for move in locked.moves if move.after is None})
    if gone := gone + ["the GPU"] * (earlier.stack.gpu and not lock.stack.gpu):
        progress.warn(
            f"{lock.label} loses {', '.join(gone)}: `lock` replaces a request, and `add` extends it"
        )


def _warn_of_this_machine(lock: Lock, progress: Progress) -> None:
    """Said, and never recorded: a lock doesn't depend on the host unasked."""
    if lock.platform != detect.platform_name():
        return
    computer = detect.this_computer()
    if computer.cards and not lock.stack.gpu:
        progress.warn(f"this lock won't use this machine's {computer.cards[0].name}; --gpu would")
    for shortfall in fit.shortfalls(lock, computer):
        progress.warn(f"this lock won't run here: {shortfall}; --this-machine solves for this one")
