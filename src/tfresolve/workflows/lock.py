"""Resolve requests and write their locks, keeping what the previous ones hold."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.errors import InputError, NoSolution
from tfresolve.files import remove_leftovers
from tfresolve.host import detect, folders
from tfresolve.inputs import digest, edits, older_locks
from tfresolve.inputs.files import REQUEST_FILE, InputFile, relative, text_to_save
from tfresolve.inputs.gather import Existing, Gathered
from tfresolve.knowledge import tools
from tfresolve.lock import audit, fit, folder, known_files, lockfile, moves
from tfresolve.lock.audit.files import misnamed
from tfresolve.lock.exports import conda_lock, environment
from tfresolve.lock.model import Lock
from tfresolve.lock.moves import Move
from tfresolve.lock.outdated import newly_broken_bounds
from tfresolve.model.settings import Settings
from tfresolve.model.target import PLATFORMS
from tfresolve.model.versions import version_of
from tfresolve.progress import Progress
from tfresolve.resolve.requirements import lock_name
from tfresolve.workflows import hints, links
from tfresolve.workflows.exclusive import changing
from tfresolve.workflows.imports import warn_of_missing_imports
from tfresolve.workflows.on_disk import changed_local_files
from tfresolve.workflows.session import Session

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
    """One request, where its locks go, and what to upgrade in those that are there."""

    gathered: Gathered
    name: str
    folders: Mapping[str, Path]
    """By platform."""
    root: Path
    upgrade: frozenset[str] = frozenset()
    upgrade_all: bool = False
    chosen: Path | None = None
    """The folder that the user typed for the locks, if they did."""

    def settings(self, session: Session) -> Settings:
        given = self.gathered
        settings = session.network.settings(given.index_url, given.logins, given.trusted_hosts)
        return replace(settings, project_dir=self.root)


def lock(session: Session, requests: Sequence[Gathered], output: Path) -> list[Locked]:
    """Resolve requests and write `output/NAME/PLATFORM/`, all or nothing."""
    output = output_folder(session, output)
    existing = next((gathered.existing for gathered in requests if gathered.existing), None)
    new = existing.file if existing else None
    plans = [plan_for(gathered, session.project, output, new) for gathered in requests]
    also = {new.location.resolve(): text_to_save(new)} if new else {}
    with changing(session, (output / plan.name for plan in plans), bool(new)):
        results = resolve_and_write(session, plans, also)
    for locked in results:
        _warn_of_what_is_left_out(locked, session.progress)
        if existing:
            _warn_of_other_versions(locked.lock, existing, session.progress)
    warn_of_missing_imports(requests, [locked.lock for locked in results], session.progress)
    return results


def output_folder(session: Session, given: Path) -> Path:
    output = session.project / given
    if given == folder.DEFAULT_ROOT:
        links.require_inside([output], session.project)
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} isn't a folder", hint="give --output another place")
    return output


def plan_for(
    gathered: Gathered, project: Path, output: Path, unsaved: InputFile | None = None
) -> Plan:
    """`unsaved` is an input file that will be written together with the locks."""
    name = lock_name(gathered.request)
    places = {platform: output / name / platform for platform in gathered.request.platforms}
    gathered = with_relative_paths(gathered, project, output, unsaved)
    chosen = None if output == project / folder.DEFAULT_ROOT else output
    plan = Plan(gathered, name, places, project, chosen=chosen)
    _require_inside(plan, project)
    return plan


def _require_inside(plan: Plan, project: Path, edited: Collection[Path] = ()) -> None:
    """Refuse if a link leads the plan's locks, or its `edited` inputs, out of the repository."""
    names = (lockfile.FILE_NAME, environment.FILE_NAME, conda_lock.FILE_NAME)
    paths = [place / name for place in plan.folders.values() for name in names]
    given = plan.gathered.input.flags.files if plan.gathered.input else ()
    inputs = [plan.root / name for name in (*given, REQUEST_FILE, "pyproject.toml")]
    inputs += (file.location for file in plan.gathered.files_read)
    paths += (path for path in inputs if Path(os.path.realpath(path)) in edited)
    for start in {project, plan.root}:
        links.require_inside(paths, start, plan.chosen)


def _tidy(plan: Plan, project: Path) -> None:
    """Remove the temporary files that a killed command left, also where nothing is written now."""
    roots = {place.parent.parent for place in plan.folders.values()}
    locks = [place for root in roots for name in PLATFORMS for place in root.glob(f"*/{name}")]
    for place in {project, *locks, *(file.location.parent for file in plan.gathered.files_read)}:
        remove_leftovers(place)


def resolve_and_write(
    session: Session, plans: Sequence[Plan], also: Mapping[Path, str] | None = None
) -> list[Locked]:
    """Resolve each plan whose locks aren't up to date. Then write all files and `also` together."""
    for plan in plans:
        _require_inside(plan, session.project, also or ())
    session.note_network()
    results: list[Locked] = []
    texts = {} if session.dry_run else dict(also or {})
    paths = (place / lockfile.FILE_NAME for plan in plans for place in plan.folders.values())
    seen = folder.contents_of([*texts, *paths])
    for plan in plans:
        try:
            locks = locks_of(session, plan)
        except NoSolution as error:
            if len(plans) > 1:
                error.details += (f"this concerns the lock {plan.name}; no lock was written",)
            raise
        for locked in locks:
            results.append(locked)
            texts |= {} if session.dry_run else _files_of(session, locked, plan.settings(session))
    folder.write(texts, seen)
    for plan in () if session.dry_run else plans:
        _tidy(plan, session.project)
    warn_of(session, results)
    return results


def write(
    session: Session,
    plan: Plan,
    locks: Sequence[Lock],
    also: Mapping[Path, str],
    seen: Mapping[Path, bytes | None],
) -> list[Locked]:
    """Write resolved locks and the files in `also`, unless a file has changed from `seen`."""
    found = _previous_locks(plan, session.progress)
    results = [Locked(lock, plan.folders[lock.platform], found[lock.platform]) for lock in locks]
    if not session.dry_run:
        for locked in results:
            known_files.remember(locked.lock, locked.earlier, folders.cache())
        files = (_files_of(session, locked, plan.settings(session)) for locked in results)
        folder.write({path: text for own in (also, *files) for path, text in own.items()}, seen)
        _tidy(plan, session.project)
    return results


def warn_of(session: Session, results: Sequence[Locked]) -> None:
    for warning in dict.fromkeys(w for locked in results for w in locked.lock.warnings):
        session.progress.warn(warning)
    for locked in results:
        _warn_of_this_machine(locked.lock, session.progress)
        is_new = locked.lock.has_kernel and not (locked.earlier and locked.earlier.has_kernel)
        if is_new and locked.lock.platform == detect.platform_name() and not session.dry_run:
            install = hints.command_on(locked.folder, "install")
            session.progress.note(f"`{install}` gives your Jupyter and VS Code this lock's kernel")


def _files_of(session: Session, locked: Locked, settings: Settings) -> dict[Path, str]:
    """Return the text of a lock's files. `conda-lock.yml` is left out if it is up to date."""
    lock, place = locked.lock, locked.folder
    files = {
        place / lockfile.FILE_NAME: lockfile.render(lock),
        place / environment.FILE_NAME: environment.render(lock),
    }
    path, identity = place / conda_lock.FILE_NAME, settings.identity(lock.request)
    if not conda_lock.is_current(path, lock, identity):
        sources = session.sources(settings, lock.request)
        sources.prefetch_urls(lock.pip)
        files[path] = conda_lock.render(lock, sources.public_url_of, identity)
        is_known = locked.earlier and conda_lock.is_current(path, locked.earlier, identity)
        if settings.is_mirrored and not is_known:
            session.progress.note(
                "conda-lock.yml has your mirror's URLs; the other two files have none"
            )
    return files


def locks_of(session: Session, plan: Plan) -> list[Locked]:
    """Return the plan's locks on disk if they are up to date, and else new ones."""
    found = _previous_locks(plan, session.progress)
    locks = [lock for lock in found.values() if lock]
    plan = replace(plan, upgrade=plan.upgrade.union(*map(_edited_packages, locks)))
    is_split = len({lock.shared_stack for lock in locks}) > 1
    if is_split or not all(lock and _is_up_to_date(lock, plan) for lock in found.values()):
        locks = _resolve(session, plan, locks)
        for lock in locks:
            known_files.remember(lock, found[lock.platform], folders.cache())
    return [Locked(lock, plan.folders[lock.platform], found[lock.platform]) for lock in locks]


def _edited_packages(lock: Lock) -> set[str]:
    """Return the names of the packages that aren't what their files are, and so can't be kept."""
    known = (one.package for one in known_files.contradictions(lock, folders.cache()))
    return {package.name for package in (*known, *misnamed(lock))}


def _previous_locks(plan: Plan, progress: Progress) -> dict[str, Lock | None]:
    return {name: _previous_lock(place, name, progress) for name, place in plan.folders.items()}


def _previous_lock(place: Path, platform: str, progress: Progress) -> Lock | None:
    if not (place / lockfile.FILE_NAME).is_file():
        return None
    try:
        lock = lockfile.read(place / lockfile.FILE_NAME)
    except lockfile.Damaged as error:
        progress.warn(f"{error.message}, so none of its versions is kept: {error.details[0]}")
        return None
    return lock if lock.platform == platform else None


def _is_up_to_date(lock: Lock, plan: Plan) -> bool:
    """Whether resolving again could only give the same lock."""
    then, now = lock.input, plan.gathered.input
    if plan.upgrade_all or plan.upgrade or not then or not now:
        return False
    # A lock's table may be newer than the lock, and gives the name that it had by default.
    if then.flags not in (now.flags, replace(now.flags, name="")):
        return False
    old, new = lock.request, plan.gathered.request
    return (
        (lock.name, old.platforms, old.as_of, old.root)
        == (plan.name, new.platforms, new.as_of, new.root)
        and [spec.text for spec in old.editable] == [spec.text for spec in new.editable]
        and not any(
            digest.differences(older_locks.says_of(lock, now.says), dict.fromkeys(now.says, ""))
        )
        and not any(changed_local_files(lock, plan.root))
        and not audit.faults(lock)
        and not newly_broken_bounds(lock)
    )


def _resolve(session: Session, plan: Plan, previous: list[Lock]) -> list[Lock]:
    # The solvers are slow to import, and a lock that is up to date needs none.
    from tfresolve.resolve.previous import PreviousLocks
    from tfresolve.resolve.resolver import resolve

    session.progress.brief_stage("resolving")
    installed = plan.gathered.existing.versions if plan.gathered.existing else {}
    kept = PreviousLocks(tuple(previous), plan.upgrade, plan.upgrade_all, installed)
    request = plan.gathered.request
    leaves_out = session.network.ignores_extra_indexes and not request.extra_indexes
    left_out = "the extra indexes in pip's settings are left out; name one with --extra-index-url"
    try:
        locks = resolve(request, sources_for(session, plan), kept)
    except NoSolution as error:
        if leaves_out and error.is_about_absence:
            error.details += (left_out,)
        raise
    if leaves_out and not previous:  # Once is enough for a lock.
        session.progress.note(left_out)
    return named(locks, plan)


def sources_for(session: Session, plan: Plan) -> "Sources":
    sources = session.sources(plan.settings(session), plan.gathered.request)
    sources.metadata.build = None
    if plan.gathered.allow_build:
        from tfresolve.workflows.builder import Builder

        sources.metadata.build = Builder(sources, session).of_sdist
    return sources


def named(locks: Sequence[Lock], plan: Plan) -> list[Lock]:
    """Give the resolver's locks their name, and the record of their input."""
    return [replace(lock, name=plan.name, input=plan.gathered.input) for lock in locks]


def _warn_of_what_is_left_out(locked: Locked, progress: Progress) -> None:
    """It is easy to forget an option or a package when typing a request again."""
    lock, earlier = locked.lock, locked.earlier
    if not earlier or earlier is lock:
        return
    left = [p for p in earlier.request.platforms if p not in lock.request.platforms]
    if left := [p for p in left if (locked.folder.parent / p).is_dir()]:
        progress.warn(
            f"{lock.name} was also locked for {' and '.join(left)}, which stays as it was"
        )
    typed = edits.packages_in(earlier.input.flags, earlier) if earlier.input else set()
    gone = sorted(typed & {move.name for move in locked.moves if move.after is None})
    if earlier.stack.gpu and not lock.stack.gpu:
        gone.append("the GPU")
    if gone:
        progress.warn(
            f"{lock.label} loses {', '.join(gone)}: `lock` replaces a request, and `add` extends it"
        )
    if dropped := hints.dropped_options(earlier.request, lock.request):
        progress.warn(
            f"{lock.label} was locked with {dropped}, which no longer holds; "
            "give it again to keep it"
        )


def _warn_of_other_versions(lock: Lock, existing: Existing, progress: Progress) -> None:
    now, then = lock.distributions, existing.versions
    names = sorted(then.keys() - tools.install_tools().keys())
    moved = [
        f"{n} {now[n]} for {then[n]}"
        for n in names
        if version_of(now.get(n, "")) not in (None, then[n])
    ]
    if moved:
        progress.warn(f"{lock.label} differs from the environment: it has {', '.join(moved)}")
    if lock.platform == existing.platform and (gone := [n for n in names if n not in now]):
        progress.warn(f"{lock.label} is without the environment's {', '.join(gone)}")


def _warn_of_this_machine(lock: Lock, progress: Progress) -> None:
    """These warnings are never recorded, since a lock doesn't depend on the host unasked."""
    if lock.platform != detect.platform_name():
        return
    computer = detect.this_computer()
    if computer.gpus and not lock.stack.gpu:
        progress.warn(f"this lock won't use this machine's {computer.gpus[0].name}; --gpu would")
    avoidable = fit.avoidable(lock, computer)
    for shortfall in fit.shortfalls(lock, computer):
        way = "; --this-machine solves for this one" if shortfall in avoidable else ""
        progress.warn(f"this lock won't run here: {shortfall}{way}")


def with_relative_paths(
    gathered: Gathered, project: Path, output: Path, unsaved: InputFile | None = None
) -> Gathered:
    """Record in a request the way from its lock under `output` to where its paths start.

    If an input file has no path that another clone would share, the input isn't recorded.
    """
    request, given = gathered.request, gathered.input
    has_paths = request.has_local_packages or bool(request.editable or request.python_path)
    if not given or not (given.flags.files or given.says or has_paths):
        return gathered
    output, root = output.resolve(), project.resolve()
    typed = list(map(Path, given.flags.files))
    files = [(root / file).parent.resolve() / file.name for file in typed]
    is_known = has_paths or _is_within(output, root)
    if not is_known and files and all(_is_within(file, output.parent) for file in files):
        root, is_known = output.parent, True
    request = replace(request, root=relative(root, output / "name/platform") if is_known else "")
    pairs = zip(typed, files, strict=True)
    exist = all(file.is_file() or (unsaved and file.name == unsaved.path.name) for file in files)
    if not exist or not all(not t.is_absolute() or _is_within(f, root) for t, f in pairs):
        return replace(gathered, request=request, input=None)
    paths = tuple(relative(file, root) for file in files)
    is_text = not re.search("[\ud800-\udfff]", "".join(paths))
    given = replace(given, flags=replace(given.flags, files=paths))
    return replace(gathered, request=request, input=given if is_text else None)


def _is_within(path: Path, folder: Path) -> bool:
    """Whether a path is in a folder or its repository, so that the way says nothing of the host."""
    repository = next((f for f in (folder, *folder.parents) if (f / ".git").exists()), folder)
    return path.is_relative_to(repository) and repository.parent != repository
