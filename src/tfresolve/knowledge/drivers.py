"""What each CUDA and cuDNN asks of the driver and the card."""

from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.tables import rows, table
from tfresolve.model.target import Platform
from tfresolve.records import from_table


@dataclass(frozen=True)
class Toolkit:
    cuda: Version
    linux: str
    windows: str
    capabilities: tuple[Version, ...]
    """The first and the last that it knows."""

    def driver(self, platform: Platform) -> str:
        return self.windows if platform.windows else self.linux


@dataclass(frozen=True)
class CudnnFloor:
    since: Version
    capability: Version
    source: str


@dataclass(frozen=True)
class Trouble:
    cuda: SpecifierSet
    capability: SpecifierSet
    refuse: bool
    symptom: str
    source: str


@cache
def toolkits() -> tuple[Toolkit, ...]:
    """Oldest first."""
    return tuple(from_table(Toolkit, row) for row in table("drivers")["toolkits"]["rows"])


def toolkit(cuda: str) -> Toolkit:
    """The row for a CUDA version, or the last one before it."""
    return [toolkits()[0], *(row for row in toolkits() if row.cuda <= Version(cuda))][-1]


def first_driver_for(capability: str, platform: Platform) -> str:
    """That of the first CUDA release that knew such a card."""
    known = table("drivers")["cards"]["rows"]
    older = [row for row in known if Version(row["capability"]) <= Version(capability)]
    return str(older[-1]["windows" if platform.windows else "linux"]) if older else "0"


@cache
def cudnn_floors() -> tuple[CudnnFloor, ...]:
    return rows(CudnnFloor, "drivers", "cudnn")


def trouble(cuda: str, capability: str) -> Trouble | None:
    """What is known to go wrong with this CUDA on this card."""
    known = rows(Trouble, "drivers", "trouble")
    return next((row for row in known if cuda in row.cuda and capability in row.capability), None)
