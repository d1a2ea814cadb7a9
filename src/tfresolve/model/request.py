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

    def over(self, other: "Hardware") -> "Hardware":
        """With `other` wherever this one sets no limit."""
        card = self if self.compute_capability else other
        return replace(
            card,
            driver=self.driver or other.driver,
            glibc=self.glibc or other.glibc,
            avx=self.avx and other.avx,
        )


@dataclass(frozen=True)
class Request:
    platforms: tuple[str, ...] = ()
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
    """Where its relative paths start, seen from the lock's folder. Empty if that isn't known."""
    changes: tuple[Change, ...] = ()

    @property
    def environment_variables(self) -> dict[str, str]:
        return dict(entry.split("=", 1) for entry in self.variables)

    @property
    def has_local_packages(self) -> bool:
        folders = (place for place in self.find_links if "://" not in place)
        return any(folders) or any("@ file:" in spec.text for spec in self.pip)

    def on(self, platform: str) -> "Request":
        """Less the specs that are for other platforms."""
        pip, conda, constraints = (
            tuple(spec for spec in specs if platform in (spec.platforms or [platform]))
            for specs in (self.pip, self.conda, self.constraints)
        )
        return replace(self, pip=pip, conda=conda, constraints=constraints)


NO_FLAGS = Request(channels=())
"""Flags are a request that no file has added to, and that has a channel only if they name one."""


@dataclass(frozen=True)
class Input:
    """What a request was gathered from, so that it can be gathered again and compared."""

    flags: Request
    says: tuple[str, ...] = ()
    """The meaning of its files, as sorted statements."""
