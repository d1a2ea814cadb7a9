"""What the search finds, before it is written down as a lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from packaging.version import Version

from tfresolve.knowledge.frameworks import CudaBuild
from tfresolve.knowledge.hardware import CudaChoices
from tfresolve.lock.model import Supplier
from tfresolve.model import matchspec
from tfresolve.model.packages import PipPackage
from tfresolve.model.target import Target
from tfresolve.resolve.conda.bridge import CondaSolution
from tfresolve.resolve.conflicts import Conflict, CudaGap, Subject
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import Candidate, CondaDependency, Dependency, RequestPart
from tfresolve.resolve.pip.solver import Pins
from tfresolve.resolve.pip.source import CandidateSource


@dataclass(frozen=True)
class Stack:
    """One wheel of the framework, for one platform and Python."""

    target: Target
    wheel: Candidate
    build: CudaBuild | None = None
    """None on the CPU, and with a plug-in such as Metal."""
    cuda_choices: CudaChoices | None = None

    @property
    def release(self) -> Version:
        return self.wheel.version

    @property
    def subject(self) -> Subject:
        return Subject(self.target, self.release)


@dataclass(frozen=True)
class CudaSupply:
    """Who supplies CUDA and cuDNN, with which packages, and why."""

    supplier: Supplier
    reason: Literal["extra", "channel", "wheels", "system", "vendor", "forced", "kept"]
    conda: tuple[CondaDependency, ...] = ()
    """The toolkit comes first, and cuDNN second."""
    wheels: tuple[Dependency, ...] = ()
    gaps: tuple[CudaGap, ...] = ()
    """What the suppliers lack that would have come first."""
    omits_wheels: bool = False
    """Whether the framework's extra also names wheels that aren't wanted."""

    @property
    def conda_names(self) -> list[str]:
        return [matchspec.parse(dependency.text).name for dependency in self.conda]


@dataclass(frozen=True)
class Resolution:
    """A set of conda and pip packages that go together."""

    conda: CondaSolution
    pip: Pins
    """It includes what conda supplies and pip needs; those have no file."""
    source: CandidateSource
    gpu_dependencies: tuple[Dependency, ...]

    @property
    def versions(self) -> dict[str, str]:
        """The version of every package, by conda's names and by pip's."""
        from_conda = {package.name: package.version for package in self.conda.packages}
        return from_conda | {name: str(pin.candidate.version) for name, pin in self.pip.items()}

    @property
    def to_compile(self) -> list[Candidate]:
        return [pin.candidate for pin in self.pip.values() if pin.candidate.needs_compiler]


@dataclass(frozen=True)
class Solution(Resolution):
    """Everything for one platform."""

    stack: Stack
    supply: CudaSupply | None
    build_tools: Mapping[str, Sequence[PipPackage]]
    """The tools for each sdist, by its name."""


@dataclass(frozen=True)
class Choice:
    """The outcome of a search that succeeds: a solution for each platform."""

    context: Context
    solutions: list[Solution]
    against_newer_release: Conflict | None
    """What rules out the next release up, if the request allows one."""
    against_newer_python: Conflict | None


@dataclass(frozen=True)
class Failure:
    """The outcome of a search that fails: the conflict that explains it best."""

    context: Context
    conflict: Conflict
    limits: tuple[RequestPart, ...] = ()
    """The specs that kept the search from other releases of the framework."""
    tried_others: bool = False

    @property
    def request_parts(self) -> tuple[RequestPart, ...]:
        return tuple(dict.fromkeys((*self.conflict.request_parts, *self.limits)))


class Edit(NamedTuple):
    """A change with which a refused request solves: one part is dropped, or takes `version`."""

    part: RequestPart
    version: str = ""
