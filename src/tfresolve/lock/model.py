"""Everything that `tfresolve.lock` holds."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal

from packaging.requirements import Requirement
from packaging.version import Version

from tfresolve.knowledge import frameworks
from tfresolve.knowledge.frameworks import Framework, ImportNeeds
from tfresolve.model.machine import MachineNeeds
from tfresolve.model.packages import CondaPackage, Package, PipPackage
from tfresolve.model.request import Input, Options, Request
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.parsers import lenient

Supplier = Literal["pip", "conda", "system"]
UrlOf = Callable[[Package], str]


class Part(StrEnum):
    """The `subject` of a decision about a stack. That about the framework has its title."""

    PYTHON = "Python"
    CUDA = "CUDA"
    CUDNN = "cuDNN"
    GPU = "GPU"


@dataclass(frozen=True, kw_only=True)
class Cuda:
    supplier: Supplier
    version: str
    cudnn: str
    loads_cuda: str
    """The versions that this build of the framework can load."""
    loads_cudnn: str
    libraries: tuple[str, ...]
    import_needs: ImportNeeds = ""


@dataclass(frozen=True, kw_only=True)
class LockedStack:
    tensorflow: str
    distribution: str
    python: str
    gpu: bool
    gpu_packages: tuple[str, ...] = ()
    """What is locked for the GPU's sake, though no package depends on it."""
    cuda: Cuda | None = None

    @property
    def release(self) -> Version:
        return Version(self.tensorflow)


@dataclass(frozen=True)
class Decision:
    subject: str
    choice: str
    supplier: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Lock:
    name: str
    platform: str
    warnings: tuple[str, ...] = ()
    input: Input | None = None
    """None if an input file lay outside the project."""
    request: Request
    stack: LockedStack
    machine: MachineNeeds
    decisions: tuple[Decision, ...]
    conda: tuple[CondaPackage, ...]
    pip: tuple[PipPackage, ...]
    build_tools: tuple[PipPackage, ...] = ()
    """The tools that build the sdists. They stay outside the environment."""

    @property
    def framework(self) -> Framework:
        return frameworks.default()

    @property
    def options(self) -> Options:
        """The options that make it again. With no recorded input, that is the whole request."""
        return self.input.flags if self.input else self.request

    @cached_property
    def target(self) -> Target:
        return Target(PLATFORMS[self.platform], Version(self.stack.python))

    @cached_property
    def asked(self) -> Request:
        """What the request asks of this platform."""
        return self.request.for_platform(self.platform)

    @property
    def packages(self) -> tuple[Package, ...]:
        """The packages of the environment, conda's first."""
        return (*self.conda, *self.pip)

    @property
    def label(self) -> str:
        return f"{self.name}/{self.platform}"

    def requirements_of(self, package: PipPackage) -> list[Requirement]:
        """Return a package's requirements on this platform and Python, with its locked extras."""
        return [
            requirement
            for requirement in filter(None, map(lenient.requirement, package.requires))
            if any(self.target.holds(requirement.marker, extra) for extra in ("", *package.extras))
        ]

    @cached_property
    def distributions(self) -> dict[str, str]:
        """The version of each Python distribution, whoever supplies it."""
        return {name: v for p in self.packages for name, v in p.distributions.items()}
