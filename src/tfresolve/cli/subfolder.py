"""Lets a command that is typed in a subfolder use the project above."""

from collections.abc import Sequence
from pathlib import Path

from tfresolve.cli import console
from tfresolve.lock.folder import DEFAULT_ROOT, locks_at
from tfresolve.workflows.subfolder import project_above


def project(unlocked_too: bool = False, is_quiet: bool = False) -> Path:
    """Return the project's folder, and say so if that isn't the working folder."""
    above = project_above(Path(), unlocked_too)
    if above and not is_quiet:
        console.note(f"using the project in {above.resolve()}")
    return above or Path()


def references(typed: Sequence[str]) -> Sequence[str]:
    """Return each LOCK as a path from here. A path that leads somewhere stays as it is."""
    if typed and all(locks_at(Path(one)) for one in typed):
        return typed
    if not (above := project()).parts:
        return typed

    def from_here(one: str) -> str:
        places = (Path(one), above / one, above / DEFAULT_ROOT / one)
        return next(filter(locks_at, places), places[-1]).as_posix()

    return tuple(map(from_here, typed)) or ((above / DEFAULT_ROOT).as_posix(),)


def reference(typed: str | None) -> str | None:
    """Do the same for a command that takes one LOCK or none."""
    return next(iter(references([typed] if typed else [])), None)
