"""What the user asks for, as plain text values that a lock can record."""

from dataclasses import dataclass, replace
from typing import Literal

CudaFrom = Literal["auto", "conda", "pip", "system"]

DEFAULT_CHANNEL = "conda-forge"
UNNAMED = "unnamed-package"
"""Stands for the name of a file or a repository until it has been read."""


@dataclass(frozen=True)
class Spec:
    """One requirement, in pip's or conda's syntax, and the `file:line` that holds it."""

    text: str
    origin: str = ""
    platforms: tuple[str, ...] = ()
    """Empty for all."""
    near: str = ""
    """The version that it was pinned to before `--relax`."""
    inferred: bool = False
    """Read from the code, and not written by anyone."""


@dataclass(frozen=True)
class Change:
    """Something in the input that is locked otherwise than it was written."""

    reason: str
    what: str


@dataclass(frozen=True)
class Hardware:
    """The machine to solve for. What is left empty sets no limit."""

    driver: str = ""
    gpu_model: str = ""
    compute_capability: str = ""
    glibc: str = ""
    avx: bool = True


@dataclass(frozen=True)
class Request:
    platforms: tuple[str, ...]
    name: str = ""
    pip: tuple[Spec, ...] = ()
    conda: tuple[Spec, ...] = ()
    constraints: tuple[Spec, ...] = ()
    """Limits on pip packages, which don't ask for them."""
    overrides: tuple[str, ...] = ()
    gpu: bool | None = None
    """None leaves it to the specs: a GPU if they name a GPU build or CUDA."""
    python: str = ""
    cuda: str = ""
    cudnn: str = ""
    cuda_from: CudaFrom = "auto"
    hardware: Hardware = Hardware()
    as_of: str = ""
    jupyter: bool = False
    channels: tuple[str, ...] = (DEFAULT_CHANNEL,)
    extra_indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    relax: bool = False
    variables: tuple[str, ...] = ()
    """As NAME=VALUE."""
    files: tuple[str, ...] = ()
    root: str = ""
    """Where its relative paths start, seen from the lock's folder. Empty if it has none."""
    changes: tuple[Change, ...] = ()

    def on(self, platform: str) -> "Request":
        """Less the specs that are for other platforms."""
        pip, conda, constraints = (
            tuple(spec for spec in specs if platform in (spec.platforms or [platform]))
            for specs in (self.pip, self.conda, self.constraints)
        )
        return replace(self, pip=pip, conda=conda, constraints=constraints)
