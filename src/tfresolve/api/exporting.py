"""A lock as text for another tool."""

from collections.abc import Iterable
from typing import get_args

from tfresolve.api.places import Place
from tfresolve.errors import InputError
from tfresolve.host.network import USERS_OWN, Network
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
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.progress import SILENT, Progress
from tfresolve.sources.gateway import Sources


def export(
    lock: Reference | None,
    format: Format,
    *,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> str:
    """`progress` is warned of whatever the format can't hold."""
    place = Place.find(lock)
    audit.insist(place.lock)
    with place.sources(network, progress) as sources:
        text, caveats = _rendered(place.lock, format, sources)
    for caveat in caveats:
        progress.warn(caveat)
    return text


def _rendered(lock: Lock, format: Format, sources: Sources) -> tuple[str, Iterable[str]]:
    url_of = sources.public_url_of
    match format:
        case "conda-lock":
            sources.look_up(lock.pip)
            return conda_lock.render(lock, url_of, sources.settings.identity(lock.request)), ()
        case "environment":
            return environment.render(lock), environment.caveats(lock)
        case "explicit":
            return explicit.render(lock, url_of), explicit.caveats(lock)
        case "requirements":
            return requirements.render(lock), requirements.caveats(lock)
        case "pylock":
            sources.look_up(lock.pip)
            return pylock.render(lock, url_of), pylock.caveats(lock)
        case "dockerfile":
            return dockerfile.render(lock, url_of), dockerfile.caveats(lock)
    raise InputError(
        f"{format!r} isn't a format", hint=f"choose from {', '.join(get_args(Format))}"
    )
