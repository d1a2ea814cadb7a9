"""Write a lock as text for another tool."""

from collections.abc import Iterable
from typing import get_args

from tfresolve.errors import InputError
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
from tfresolve.lock.model import Lock
from tfresolve.sources.gateway import Sources
from tfresolve.workflows.environments import sources_of
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.session import Session


def export(session: Session, found: LockOnDisk, format: Format) -> str:
    audit.require_consistent(found.lock)
    text, caveats = _rendered(found.lock, format, sources_of(session, found))
    for caveat in caveats:
        session.progress.warn(caveat)
    return text


def _rendered(lock: Lock, format: Format, sources: Sources) -> tuple[str, Iterable[str]]:
    url_of = sources.public_url_of
    match format:
        case "conda-lock":
            sources.prefetch_urls(lock.pip)
            return conda_lock.render(lock, url_of, sources.settings.identity(lock.request)), ()
        case "environment":
            return environment.render(lock), environment.caveats(lock)
        case "explicit":
            return explicit.render(lock, url_of), explicit.caveats(lock)
        case "requirements":
            return requirements.render(lock), requirements.caveats(lock)
        case "pylock":
            sources.prefetch_urls(lock.pip)
            return pylock.render(lock, url_of), pylock.caveats(lock)
        case "dockerfile":
            return dockerfile.render(lock, url_of), dockerfile.caveats(lock)
    known = ", ".join(get_args(Format))
    raise InputError(f"{format!r} isn't a format", hint=f"choose from {known}")
