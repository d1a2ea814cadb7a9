"""Make commands that change the same lock or request file wait for each other."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tfresolve.host import folders
from tfresolve.inputs.files import REQUEST_FILE
from tfresolve.workflows import links
from tfresolve.workflows.session import Session


@contextmanager
def changing(
    session: Session, names: Iterable[Path] = (), creates_request_file: bool = False
) -> Iterator[None]:
    """Keep other commands from the folders `lockfiles/NAME`, and the project's `tfresolve.toml`.

    Enter this before reading what is to be changed. The mutexes are in the cache, so that nothing
    is left in the project. For commands that share no cache, `folder.write` is the last guard.
    """
    request_file = session.project / REQUEST_FILE
    if creates_request_file:
        links.require_inside([request_file], session.project)
    # Every command takes them in this order, so no two can wait for each other.
    paths = [request_file.resolve()] if creates_request_file or request_file.exists() else []
    paths += sorted({name.resolve() for name in names})
    with ExitStack() as held:
        for path in () if session.dry_run else paths:
            with suppress(OSError):  # The cache is read-only or full.
                held.callback(_acquired(path, session).release)
        yield


def _acquired(path: Path, session: Session) -> FileLock:
    # As a singleton, it can be taken again by the thread that holds it.
    mutex = FileLock(folders.cache().mutex(f"changing {path}"), is_singleton=True)
    try:
        mutex.acquire(blocking=False)
    except Timeout:
        session.progress.note(f"waiting for another command that is changing {path}")
        mutex.acquire()
    return mutex
