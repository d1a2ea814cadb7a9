"""Everything that `tfresolve.lock` holds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from packaging.requirements import Requirement
from packaging.version import Version

from tfresolve.model.packages import CondaPackage, Package, PipPackage
from tfresolve.model.request import Input, Request
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.parsers import lenient

Supplier = Literal["pip", "conda", "system"]
UrlOf = Callable[[Package], str]

MAY_COMPILE = "so installing it may need a compiler"
"""How the warning ends for a package that has no wheel."""


@dataclass(frozen=True, kw_only=True)
class Cuda:
    supplier: Supplier
    version: str
    cudnn: str
    loads_cuda: str
    """The versions that this build of TensorFlow can load."""
    loads_cudnn: str
    libraries: tuple[str, ...]
    import_needs: Literal["", "libraries", "driver"] = ""


@dataclass(frozen=True, kw_only=True)
class Stack:
    tensorflow: str
    distribution: str
    python: str
    gpu: bool
    gpu_packages: tuple[str, ...] = ()
    """What is locked for the GPU's sake, though no package depends on it."""
    cuda: Cuda | None = None


@dataclass(frozen=True, kw_only=True)
class Machine:
    """The least that a machine must have, besides a `system` CUDA."""

    driver: str = ""
    compute_capability: str = ""
    glibc: str = ""
    macos: str = ""
    avx: bool = False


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
    """None if a file of it lay outside the project."""
    request: Request
    stack: Stack
    machine: Machine
    decisions: tuple[Decision, ...]
    conda: tuple[CondaPackage, ...]
    pip: tuple[PipPackage, ...]
    build_tools: tuple[PipPackage, ...] = ()
    """They build the sdists, and stay outside the environment."""

    @cached_property
    def target(self) -> Target:
        return Target(PLATFORMS[self.platform], Version(self.stack.python))

    @cached_property
    def asked(self) -> Request:
        """What the request asks of this platform."""
        return self.request.on(self.platform)

    @property
    def packages(self) -> tuple[Package, ...]:
        """Those of the environment, conda's first."""
        return (*self.conda, *self.pip)

    @property
    def label(self) -> str:
        return f"{self.name}/{self.platform}"

    def requirements_of(self, package: PipPackage) -> list[Requirement]:
        """Those that hold on this platform and Python, with the package's locked extras."""
        return [
            requirement
            for requirement in filter(None, map(lenient.requirement, package.requires))
            if any(self.target.holds(requirement.marker, extra) for extra in ("", *package.extras))
        ]

    @cached_property
    def distributions(self) -> dict[str, str]:
        """The version of each Python distribution, whoever supplies it."""
        return {name: v for p in self.packages for name, v in p.distributions.items()}
