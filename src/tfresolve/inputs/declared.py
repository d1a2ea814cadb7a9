"""What one input says, and checking each spec as it comes in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tfresolve.errors import InputError
from tfresolve.model import matchspec
from tfresolve.model.request import Change, Spec
from tfresolve.model.urls import without_secrets

Build = Callable[[Path], Sequence[str]]
"""With `--allow-build`: runs a folder's build code, and returns its requirements."""


class NeedsBuild(InputError):
    """Only running a file would tell what it says."""


@dataclass
class Declared:
    """Filled in by each file in turn."""

    name: str = ""
    pip: list[Spec] = field(default_factory=list)
    conda: list[Spec] = field(default_factory=list)
    constraints: list[Spec] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    index_url: str = ""
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    logins: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    trusted_hosts: list[str] = field(default_factory=list)
    environ: Mapping[str, str] | None = None
    """For the `${NAME}` with which files keep passwords out of addresses; None to leave those."""
    jupyter: bool = False
    notes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    projects: set[Path] = field(default_factory=set)
    """The folders whose dependencies are in already."""
    build: Build | None = None

    def change(self, reason: str, what: str) -> None:
        self.changes.append(Change(reason, what))


def pip_spec(text: str, origin: str = "") -> Spec:
    try:
        Requirement(text.strip())
    except InvalidRequirement as error:
        raise InputError(
            located(origin, f"{without_secrets(text)!r} isn't a requirement"),
            details=without_secrets(str(error)).splitlines(),
            hint='write a name and its versions, such as "numpy>=1.20,<2"; name a file with -f',
        ) from None
    return Spec(" ".join(text.split()), origin)


def conda_spec(text: str, origin: str = "") -> Spec:
    try:
        matchspec.parse(text)
    except ValueError as error:
        raise InputError(
            located(origin, f"{without_secrets(text)!r} isn't a conda spec"),
            details=[without_secrets(str(error))],
            hint='write a name and its versions, such as "numpy=1.19" or "numpy>=1.19,<2"',
        ) from None
    return Spec(" ".join(without_secrets(text).split()), origin)


def located(origin: str, message: str) -> str:
    return f"{origin}: {message}" if origin else message
