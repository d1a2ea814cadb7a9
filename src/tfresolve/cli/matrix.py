"""`tfresolve matrix`."""

from pathlib import Path
from typing import Unpack

import click

from tfresolve.cli import bars, console, documents, lock_options, options
from tfresolve.errors import NoSolution
from tfresolve.host.network import Network
from tfresolve.inputs.options import Keywords
from tfresolve.knowledge import frameworks
from tfresolve.resolve.matrix import Row, matrix
from tfresolve.workflows.request import request_for_matrix
from tfresolve.workflows.session import Session

_KEYS = "platform tensorflow=release pythons cuda cudnn driver compute_capability"
_HEADINGS = (
    "Platform",
    frameworks.default().title,
    "Python",
    "CUDA",
    "cuDNN",
    "Driver",
    "Capability",
)


@click.command("matrix")
@lock_options.of_matrix
@options.network
@options.as_json
def command(network: Network, this_machine: bool, as_json: bool, **given: Unpack[Keywords]) -> None:
    """List each series' newest release with its Pythons, CUDA, cuDNN and driver.

    The options leave out what `lock` would with the same ones.
    """
    with Session(Path(), network, bars.Lines()) as session:
        request = request_for_matrix(given, this_machine)
        session.note_network()
        rows = list(matrix(request, session.sources(network.settings(), request)))
    if not rows:
        hint = "`tfresolve lock` with the same options says why; or leave one of them out"
        raise NoSolution(f"no release of {frameworks.default().title} fits", hint=hint)
    if as_json:
        console.show_json({"rows": [documents.pick(row, _KEYS) for row in rows]})
        return
    width = len(_HEADINGS) if any(row.cuda for row in rows) else 3
    for line in console.columns(cells[:width] for cells in (_HEADINGS, *map(_cells, rows))):
        console.show(line)


def _cells(row: Row) -> tuple[str, ...]:
    least = (f"{value}+" if value else "-" for value in (row.driver, row.compute_capability))
    built_for = (value or "-" for value in (row.cuda, row.cudnn))
    return (row.platform, row.release, " ".join(row.pythons), *built_for, *least)
