"""What the user asks for, as plain text values that a lock can record."""

from dataclasses import dataclass
from typing import Literal

CudaFrom = Literal["auto", "conda", "pip", "system"]

DEFAULT_CHANNEL = "conda-forge"


@dataclass(frozen=True)
class Spec:
    """One requirement, in pip's or conda's syntax, and the `file:line` that holds it."""

    text: str
    origin: str = ""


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
    files: tuple[str, ...] = ()
