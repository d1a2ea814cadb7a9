"""`tfresolve matrix`."""

from pathlib import Path
from typing import Unpack

import click

from tfresolve.cli import bars, console, documents, lock_options, options, sections
from tfresolve.errors import NoSolution
from tfresolve.host.network import Network
from tfresolve.inputs.options import Keywords
from tfresolve.knowledge.frameworks import all_frameworks, default
from tfresolve.resolve.matrix import Row, matrix, only
from tfresolve.workflows.request import request_for_matrix
from tfresolve.workflows.session import Session

_KEYS = "platform {framework}=release pythons cuda cudnn driver compute_capability"
_HEADINGS = ("Python", "CUDA", "cuDNN", "Driver", "Capability")


@click.command("matrix", cls=sections.LockingCommand)
@click.argument(
    "which",
    metavar="[FRAMEWORK]",
    type=click.Choice(list(all_frameworks())),
    default=default().name,
)
@lock_options.of_matrix
@options.network
@options.as_json
def command(
    which: str, network: Network, this_machine: bool, as_json: bool, **given: Unpack[Keywords]
) -> None:
    """Show which releases go with which Python, CUDA and driver.

    It lists the newest release of each series.
    FRAMEWORK is tensorflow, torch or jax; the first is the default.
    The options leave out what `lock` would with the same ones.
    """
    framework = all_frameworks()[which]
    with Session(Path(), network, bars.Lines()) as session:
        request = only(framework, request_for_matrix(given, this_machine))
        session.note_network()
        rows = list(matrix(request, session.sources(network.settings(), request)))
    if not rows:
        hint = "`tfresolve lock` with the same options says why; or leave one of them out"
        raise NoSolution(f"no release of {framework.title} fits", hint=hint)
    if as_json:
        console.show_json(
            {"rows": [documents.pick(row, _KEYS.format(framework=which)) for row in rows]}
        )
        return
    headings = ("Platform", framework.title, *_HEADINGS)
    width = len(headings) if any(row.cuda for row in rows) else 3
    console.show_columns(cells[:width] for cells in (headings, *map(_cells, rows)))


def _cells(row: Row) -> tuple[str, ...]:
    least = (f"{value}+" if value else "-" for value in (row.driver, row.compute_capability))
    built_for = (value or "-" for value in (row.cuda, row.cudnn))
    return (row.platform, row.release, " ".join(row.pythons), *built_for, *least)
