"""`tfresolve matrix`."""

from dataclasses import asdict, replace
from typing import Unpack

import click

from tfresolve.api.requesting import hardware_here
from tfresolve.cli import console, options
from tfresolve.errors import NoSolution
from tfresolve.host import detect
from tfresolve.host.network import Network
from tfresolve.inputs.options import Options, flags
from tfresolve.resolve.matrix import Row, matrix
from tfresolve.sources.gateway import Sources

_HEADINGS = ("Platform", "TensorFlow", "Python", "CUDA", "cuDNN", "Driver", "Capability")


@click.command("matrix")
@options.stack
@options.network
@options.as_json
def command(network: Network, this_machine: bool, as_json: bool, **given: Unpack[Options]) -> None:
    """List each series' newest release with its Pythons, CUDA, cuDNN and driver.

    The options leave out what `lock` would with the same ones.
    """
    request = flags((), given | {"platforms": given["platforms"] or [detect.platform_name()]})
    if this_machine:
        request = replace(request, hardware=hardware_here(request.hardware, bool(request.gpu)))
    for note in network.notes:
        console.note(note)
    with Sources(network.settings()) as sources:
        rows = list(matrix(request, sources))
    if not rows:
        raise NoSolution(
            "no release of TensorFlow fits",
            hint="`tfresolve lock` with the same options says why; or leave one of them out",
        )
    if as_json:
        console.show_json({"rows": [asdict(row) for row in rows]})
        return
    width = len(_HEADINGS) if any(row.cuda for row in rows) else 3
    for line in console.columns(cells[:width] for cells in (_HEADINGS, *map(_cells, rows))):
        console.show(line)


def _cells(row: Row) -> tuple[str, ...]:
    least = (f"{value}+" if value else "-" for value in (row.driver, row.compute_capability))
    built_for = (value or "-" for value in (row.cuda, row.cudnn))
    return (row.platform, row.tensorflow, " ".join(row.pythons), *built_for, *least)
