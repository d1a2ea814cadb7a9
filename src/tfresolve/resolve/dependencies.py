"""Version limits on packages, each with its origin, and the releases that may meet them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import reduce
from operator import and_
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.knowledge.bounds import Bound
from tfresolve.model.specs import CondaSpec, PipSpec
from tfresolve.model.versions import ANY, format_specifier
from tfresolve.parsers.index_page import File

PYTHON, CUDA, CUDNN = "python", "<cuda>", "<cudnn>"
"""The names under which the parts of a stack are limited. No package has one of the last two."""


class Option(StrEnum):
    """An option of `lock` that can be part of a conflict. The values are fields of `Request`."""

    PYTHON = auto()
    CUDA = auto()
    CUDNN = auto()
    CUDA_FROM = auto()
    AS_OF = auto()
    JUPYTER = auto()
    OVERRIDES = auto()
    RELAX = auto()
    COMPAT_V1 = auto()
    TENSORFLOW = auto()
    CPU_ONLY = auto()


class Role(Enum):
    """Why tfresolve itself adds a dependency."""

    STACK = auto()
    CPYTHON = auto()
    EXTRA = auto()
    INSTALLER = auto()
    GPU = auto()
    FAILED_BUILD = auto()
    """It turns down an sdist that the solver had already begun to pin."""


class FromMetadata(NamedTuple):
    """The dependency is declared by this release, or by one of its extras."""

    name: str
    version: Version
    extra: str = ""


class FromBound(NamedTuple):
    """The dependency is a row of `constraints/` that holds for this release."""

    name: str
    version: Version
    bound: Bound


class FromBuild(NamedTuple):
    """The dependency is a tool that builds this sdist."""

    sdist: str


RequestPart = PipSpec | CondaSpec | Option
"""Something that the user could change."""

Origin = RequestPart | Role | FromMetadata | FromBound | FromBuild


@dataclass(frozen=True)
class Dependency:
    """A package, the versions of it that are allowed, and who says so."""

    name: str
    specifier: SpecifierSet = ANY
    extras: frozenset[str] = frozenset()
    origin: Origin | None = None
    parent: str = ""
    """The package that has this dependency, if one does."""
    written: str = ""
    """Its text as the origin has it, where that may differ from the normal form."""

    @classmethod
    def of(cls, requirement: Requirement, origin: Origin, parent: str = "") -> "Dependency":
        extras = frozenset(map(canonicalize_name, requirement.extras))
        name = canonicalize_name(requirement.name)
        return cls(name, requirement.specifier, extras, origin, parent)

    @property
    def text(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return self.written or f"{self.name}{extras}{format_specifier(self.specifier)}"

    @property
    def request_part(self) -> RequestPart | None:
        return self.origin if isinstance(self.origin, RequestPart) else None

    @property
    def is_pairing(self) -> bool:
        """Whether it pairs a companion with the framework. A pin beats that, as a last resort."""
        return isinstance(self.origin, FromBound) and self.origin.bound.breaks == "pairing"

    def allows(self, version: Version) -> bool:
        return self.specifier.contains(version, prereleases=True)


class CondaDependency(NamedTuple):
    """A conda match spec, and the dependency that it stands for in a refusal."""

    text: str
    cause: Dependency | None = None


@dataclass(frozen=True)
class Candidate:
    """One release of a pip package, with the file that would be installed."""

    name: str
    version: Version
    file: File | None = field(default=None, compare=False)
    """None where conda supplies it."""
    index: str = ""
    needs_compiler: bool = False

    @property
    def is_wheel(self) -> bool:
        return self.file is not None and self.file.is_wheel


def range_of(dependencies: Iterable[Dependency]) -> SpecifierSet:
    """Return the versions that all these dependencies allow."""
    return reduce(and_, (dependency.specifier for dependency in dependencies), ANY)


def request_parts(dependencies: Iterable[Dependency]) -> tuple[RequestPart, ...]:
    """Return the parts of the request that these dependencies come from, each once."""
    return tuple(dict.fromkeys(filter(None, (d.request_part for d in dependencies))))
