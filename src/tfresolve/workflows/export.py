"""Write a lock as text for another tool."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from packaging.pylock import PylockValidationError

from tfresolve.errors import Error, InputError
from tfresolve.install import standalone, toolchain
from tfresolve.lock import audit
from tfresolve.lock.exports import (
    Format,
    apptainer,
    conda_lock,
    dockerfile,
    environment,
    explicit,
    image,
    pylock,
    requirements,
)
from tfresolve.lock.model import Lock, UrlOf
from tfresolve.workflows import hints
from tfresolve.workflows.environments import sources_of
from tfresolve.workflows.installable import without_groups
from tfresolve.workflows.on_disk import LockOnDisk
from tfresolve.workflows.session import Session
from tfresolve.workflows.standalone import lock_and_project

_IMAGES = {"dockerfile": dockerfile, "apptainer": apptainer}


def export(session: Session, found: LockOnDisk, format: Format, no_groups: Sequence[str]) -> str:
    if format in _IMAGES:
        return _image(session, found, format, no_groups)
    audit.require_consistent(found.lock)
    lock, sources = without_groups(found.lock, no_groups), sources_of(session, found)
    if format in ("conda-lock", "pylock"):
        sources.prefetch_urls(lock.pip)
    identity = sources.settings.identity(lock.request)
    text, caveats = rendered(lock, format, sources.public_url_of, identity)
    for caveat in caveats:
        session.progress.warn(caveat)
    whole = "install with tfresolve, or use --format dockerfile or apptainer"
    if lock.request.compat_v1:
        session.progress.warn(f"this format can't carry the hook of --compat-v1; {whole}")
    if toolchain.files(lock):
        has_conda = format not in ("requirements", "pylock")
        lacks = "the variables that set up " if has_conda else ""
        session.progress.warn(f"this format can't carry {lacks}the locked compilers; {whole}")
    for name, path in lock.projects.items():
        way = hints.shortest(found.root / path, session.project.resolve())
        place = way if way.startswith(".") or Path(way).is_absolute() else f"./{way}"
        command = hints.shell_line(["pip", "install", "--no-deps", "-e", place])
        session.progress.warn(f"an export leaves out {name} itself; add it with `{command}`")
    if paths := lock.request.python_path:
        session.progress.warn(
            f"an export leaves out --python-path; put {' and '.join(paths)} on PYTHONPATH"
        )
    return text


def _image(session: Session, found: LockOnDisk, format: Format, no_groups: Sequence[str]) -> str:
    lock, project = lock_and_project(session, found, no_groups)
    sources = sources_of(session, found)
    installer = standalone.installer(lock, project, standalone.Contents(), image.variables(lock))
    recipe = image.Image(lock, sources.public_url_of, sources.index.display_url, installer)
    text: str = _IMAGES[format].render(recipe)
    for caveat in _IMAGES[format].caveats(lock):
        session.progress.warn(caveat)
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
