"""Write a lock as text for another tool."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from packaging.pylock import PylockValidationError

from tfresolve.errors import Error, InputError
from tfresolve.lock import audit
from tfresolve.lock.exports import (
    Format,
    conda_lock,
    dockerfile,
    environment,
    explicit,
    pylock,
    requirements,
)
from tfresolve.lock.model import Lock, UrlOf
from tfresolve.workflows import hints
from tfresolve.workflows.environments import sources_of
from tfresolve.workflows.installable import without_groups
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.quoting import shell_line
from tfresolve.workflows.session import Session


def export(session: Session, found: LockOnDisk, format: Format, no_groups: Sequence[str]) -> str:
    audit.require_consistent(found.lock)
    lock, sources = without_groups(found.lock, no_groups), sources_of(session, found)
    if format in ("conda-lock", "pylock"):
        sources.prefetch_urls(lock.pip)
    identity = sources.settings.identity(lock.request)
    text, caveats = rendered(lock, format, sources.public_url_of, identity)
    for caveat in caveats:
        session.progress.warn(caveat)
    if lock.request.compat_v1 and format != "dockerfile":
        session.progress.warn(
            "this format can't carry the hook of --compat-v1; "
            "install with tfresolve, or use --format dockerfile"
        )
    for name, path in lock.projects.items():
        way = hints.shortest(found.root / path, session.project.resolve())
        place = way if way.startswith(".") or Path(way).is_absolute() else f"./{way}"
        command = shell_line(["pip", "install", "--no-deps", "-e", place])
        session.progress.warn(f"an export leaves out {name} itself; add it with `{command}`")
    if paths := lock.request.python_path:
        session.progress.warn(
            f"an export leaves out --python-path; put {' and '.join(paths)} on PYTHONPATH"
        )
    return text


def rendered(lock: Lock, format: Format, url_of: UrlOf, identity: str) -> tuple[str, Iterable[str]]:
    """Return a lock's text in a format, and the warnings about what that can't hold."""
    match format:
        case "conda-lock":
            return conda_lock.render(lock, url_of, identity), ()
        case "environment":
            return environment.render(lock), environment.caveats(lock)
        case "explicit":
            return explicit.render(lock, url_of), explicit.caveats(lock)
        case "requirements":
            return requirements.render(lock), requirements.caveats(lock)
        case "pylock":
            return _pylock(lock, url_of), pylock.caveats(lock)
        case "dockerfile":
            return dockerfile.render(lock, url_of), dockerfile.caveats(lock)
    known = ", ".join(get_args(Format))
    raise InputError(f"{format!r} isn't a format", hint=f"choose from {known}")


def _pylock(lock: Lock, url_of: UrlOf) -> str:
    try:
        return pylock.render(lock, url_of)
    except PylockValidationError as error:  # It allows no .tar.bz2, as old sdists may be.
        raise Error(
            f"pylock.toml can't hold {lock.label}",
            details=[str(error)],
            hint="use --format requirements",
        ) from None
