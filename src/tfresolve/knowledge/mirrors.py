"""The mirrors that have names."""

from dataclasses import dataclass

from tfresolve.knowledge.tables import table
from tfresolve.records import from_table


@dataclass(frozen=True)
class Mirror:
    pypi: str
    conda: str = ""


def named_mirrors() -> dict[str, Mirror]:
    return {name: from_table(Mirror, row) for name, row in table("mirrors")["mirror"].items()}
