"""Lists the mirrors that `--mirror` knows by name."""

from collections.abc import Mapping
from typing import NamedTuple

from tfresolve.knowledge import tables


class Mirror(NamedTuple):
    pypi: str
    conda: str = ""


class _MirrorTable(NamedTuple):
    source: str
    mirror: Mapping[str, Mirror]


def named_mirrors() -> Mapping[str, Mirror]:
    return tables.read(_MirrorTable, "mirrors").mirror
