"""Install locks, and prepare their environments to run in."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.errors import Error, InputError
from tfresolve.host import detect, folders
from tfresolve.install import jobs, kernel, prefix
from tfresolve.install.environment import Environment
from tfresolve.lock import fit, folder
from tfresolve.lock.folder import DEFAULT_ROOT, Reference
from tfresolve.lock.model import Lock
from tfresolve.sandbox.policy import Sandbox
from tfresolve.workflows.installable import installable
from tfresolve.workflows.on_disk import LockOnDisk, best_of
from tfresolve.workflows.session import Session

if TYPE_CHECKING:
    from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class Installation:
    lock: Lock
    folder: Path
    """The lock's folder."""
    prefix: Path
    python: Path
    installed: tuple[str, ...]
    removed: tuple[str, ...]
    kernel: str | None
    """What Jupyter calls it, for a lock that has one."""


@dataclass(frozen=True)
class Info:
    """Where a lock's environment is, or would be."""

    lock: Lock
    folder: Path
    """The lock's folder."""
    prefix: Path
    python: Path
    installed: bool
    kernel: str | None
    """The title of its Jupyter kernel, if one is registered."""


def find_lock(session: Session, reference: Reference | None) -> LockOnDisk:
    """Read the one lock that is meant. Of several, that is the one for this platform."""
    place = folder.find_single(reference, detect.platform_name(), session.project)
    return LockOnDisk.read(place, session.project)


def find_lock_for_here(session: Session, reference: Reference | None) -> LockOnDisk:
    """Of several locks, take the one that suits this machine best, and say which."""
    places = folder.find([reference] if reference else [], session.project)
    here = [place for place in places if place.name == detect.platform_name()]
    if not here or len({place.resolve().parent for place in places}) == 1:
        return find_lock(session, reference)
    locks = [LockOnDisk.read(place, session.project) for place in here]
    found = best_of(locks, detect.this_computer()) if locks[1:] else locks[0]
    session.progress.note(f"using {found.folder.as_posix()}, the lock for this machine")
    return found


def _no_lock_for(platform: str, locks: Sequence[LockOnDisk]) -> InputError:
    from tfresolve.workflows import hints  # `run` comes this way, and seldom needs a hint.

    first, *others = locks
    opening = f"{first.folder.as_posix()} is for {first.lock.platform}"
    return InputError(
        f"{'the locks are for other platforms' if others else opening}, "
        f"and this machine is {platform}",
        details=[found.folder.as_posix() for found in locks] if others else (),
        hint=f"make one with {hints.command_for_platform(first, platform)}",
    )


def find_lock_to_show(session: Session, reference: Reference | None) -> LockOnDisk:
    """Return a lock with its editable projects among its packages."""
    found = find_lock_for_here(session, reference)
    return replace(found, lock=installable(session, found, environment_of(found, None)))


def find_runnable_lock(session: Session, reference: Reference | None) -> LockOnDisk:
    here = detect.platform_name()
    places = folder.find([reference] if reference else [], session.project)
    if places[1:] and all(place.name != here for place in places):
        raise _no_lock_for(here, [LockOnDisk.read(place, session.project) for place in places])
    found = find_lock_for_here(session, reference)
    if found.lock.platform != here:
        raise _no_lock_for(here, [found])
    return found


def environment_of(found: LockOnDisk, place: Reference | None) -> Environment:
    """Return a lock's environment: at `place`, or else at its own."""
    own = folders.own_prefix(found.lock.name, found.folder)
    chosen = (found.project / Path(place).expanduser()).resolve() if place else own
    return Environment(chosen, found.lock.target, dict(os.environ))


def info_on(session: Session, found: LockOnDisk, place: Reference | None) -> Info:
    """An environment counts as installed only if it holds the lock as that is now."""
    environment = environment_of(found, place)
    lock = installable(session, found, environment)
    paths = (found.folder, environment.prefix, environment.python)
    title = kernel.title_of(environment, folders.jupyter_data())
    return Info(found.lock, *paths, prefix.is_current(lock, environment.prefix), title)


def sources_of(session: Session, found: LockOnDisk, bundles: Sequence[Reference] = ()) -> "Sources":
    """Return a lock's sources. Files are looked for in the folders of `bundles` first."""
    session.note_network()
    settings = session.network.settings(bundles=[session.project / place for place in bundles])
    return session.sources(replace(settings, project_dir=found.root), found.lock.request)


def install(
    session: Session,
    found: LockOnDisk,
    place: Reference | None,
    bundles: Sequence[Reference] = (),
    no_groups: Sequence[str] = (),
) -> Installation:
    environment = environment_of(found, place)
    lock = installable(session, found, environment, no_groups)
    warn_of_shortfalls(session, found)
    sources = sources_of(session, found, bundles)
    changes = prefix.install(lock, environment, sources, session.progress)
    folders.cache().note_use(environment.prefix)
    title = None
    if lock.has_kernel:
        project = folders.project_name(found.folder)
        title = kernel.register(lock, found.folder, environment, project, folders.jupyter_data())
    else:
        kernel.unregister(environment, folders.jupyter_data())
    paths = (found.folder, environment.prefix, environment.python)
    return Installation(found.lock, *paths, changes.installed, changes.removed, title)


def prepare_to_run(
    session: Session,
    found: LockOnDisk,
    place: Reference | None,
    bundles: Sequence[Reference],
    force: bool,
    no_groups: Sequence[str] = (),
) -> Environment:
    """Return a lock's environment, installed. Refuse a GPU on which it would compute wrongly."""
    environment = environment_of(found, place)
    if session.wants_sandbox:
        environment = replace(environment, sandbox=_sandbox_for(session, found))
    lock = installable(session, found, environment, no_groups)
    if not force and (wrong := fit.wrong_results(lock, detect.this_computer)):
        raise Error(
            f"{lock.label} is known to compute wrongly on this machine",
            details=wrong,
            hint=f"run {_to_fit(found)}; hide the GPU with CUDA_VISIBLE_DEVICES=-1; or --force",
        )
    cache = folders.cache()
    jobs.announce(environment.prefix, cache)
    cache.note_use(environment.prefix)
    if not prefix.is_current(lock, environment.prefix):
        sources = sources_of(session, found, bundles)
        warn_of_shortfalls(session, found)
        prefix.install(lock, environment, sources, session.progress)
    return environment


def _sandbox_for(session: Session, found: LockOnDisk) -> Sandbox:
    """In a subfolder, show the project above too. A lock's own `root` could name any folder."""
    sandbox, locks = session.require_sandbox(), found.folder.resolve().parent.parent
    is_above = session.project.resolve().is_relative_to(locks.parent)
    if is_above and locks.name == DEFAULT_ROOT.name:
        return sandbox.reading_project(locks.parent)
    return sandbox


def warn_of_shortfalls(session: Session, found: LockOnDisk) -> None:
    lock, computer = found.lock, detect.this_computer()
    for shortfall in fit.shortfalls(lock, computer):
        session.progress.warn(f"{lock.label} doesn't fit this machine: {shortfall}")
    if fit.avoidable(lock, computer):
        session.progress.note(f"{_to_fit(found)} chooses a stack that does")


def _to_fit(found: LockOnDisk) -> str:
    from tfresolve.workflows import hints  # `run` comes this way, and seldom needs a hint.

    return hints.command_for_this_machine(found)
