"""The packages that hold CUDA and cuDNN, on conda channels and on PyPI."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tfresolve.knowledge.tables import rows, table

Role = Literal["runtime-wheel", "cudnn-wheel", "unwanted-wheel", "other-framework", "conda-toolkit"]


@dataclass(frozen=True)
class CondaSet:
    cuda: SpecifierSet
    toolkit: str
    cudnn: str
    source: str
    packages: tuple[str, ...] = ()
    wheels: tuple[Requirement, ...] = ()


@dataclass(frozen=True)
class WheelSet:
    cuda: str
    cudnn: str
    packages: tuple[Requirement, ...]
    source: str


@cache
def conda_sets() -> tuple[CondaSet, ...]:
    return rows(CondaSet, "suppliers", "conda")


def conda_set(cuda: str) -> CondaSet:
    return next(row for row in conda_sets() if cuda in row.cuda)


@cache
def wheel_sets() -> tuple[WheelSet, ...]:
    return rows(WheelSet, "suppliers", "wheels")


def plays(name: str, role: Role) -> bool:
    return bool(re.fullmatch(table("suppliers")["patterns"][role], name))


def is_conda_cudnn(name: str) -> bool:
    return any(name == row.cudnn for row in conda_sets())


def is_conda_cuda(name: str) -> bool:
    return plays(name, "conda-toolkit") or is_conda_cudnn(name)


def archive_page(product: Literal["cuda", "cudnn"]) -> str:
    return str(table("suppliers")["system"][f"{product}-archive"])


def defaults_channels() -> dict[str, str]:
    """Their addresses, by name."""
    defaults = table("suppliers")["defaults"]
    return {name: f"{defaults['server']}/{name}" for name in defaults["channels"]}
