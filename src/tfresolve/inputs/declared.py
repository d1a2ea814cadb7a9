"""What one input says, and checking each spec as it comes in."""

from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from tfresolve.errors import InputError
from tfresolve.request import Spec
from tfresolve.sources.addresses import without_secrets
from tfresolve.sources.conda import specs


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
    notes: list[str] = field(default_factory=list)


def pip_spec(text: str, origin: str = "") -> Spec:
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement as error:
        raise InputError(
            _at(origin, f"{without_secrets(text)!r} isn't a requirement"),
            details=without_secrets(str(error)).splitlines(),
            hint='write a name and its versions, such as "numpy>=1.20,<2"; name a file with -f',
        ) from None
    if requirement.url:
        raise InputError(
            _at(origin, f"{requirement.name} is asked for by address, which can't be locked"),
            hint="ask for a release that an index has",
        )
    return Spec(" ".join(text.split()), origin)


def conda_spec(text: str, origin: str = "") -> Spec:
    try:
        specs.parse(text)
    except ValueError as error:
        raise InputError(
            _at(origin, f"{without_secrets(text)!r} isn't a conda spec"),
            details=[without_secrets(str(error))],
            hint='write a name and its versions, such as "numpy=1.19" or "numpy>=1.19,<2"',
        ) from None
    return Spec(" ".join(without_secrets(text).split()), origin)


def _at(origin: str, message: str) -> str:
    return f"{origin}: {message}" if origin else message
