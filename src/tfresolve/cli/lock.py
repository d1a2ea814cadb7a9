"""`tfresolve lock`."""

import typing
from pathlib import Path
from typing import Any

import click

from tfresolve import api
from tfresolve.cli import bars, options, summary
from tfresolve.model.request import CudaFrom


@click.command("lock")
@click.argument("specs", metavar="[SPEC]...", nargs=-1)
@click.option(
    "-f",
    "--file",
    "files",
    metavar="FILE",
    multiple=True,
    type=click.Path(readable=False),
    help="An input file. Repeatable.",
)
@click.option("--conda", metavar="SPEC", multiple=True, help="A conda package. Repeatable.")
@options.stack
@click.option(
    "--cuda-from",
    type=click.Choice(typing.get_args(CudaFrom)),
    default="auto",
    help="Who supplies CUDA and cuDNN.",
)
@click.option("--as-of", metavar="DATE|git", default="", help="Take nothing published later.")
@click.option(
    "--override",
    "overrides",
    metavar="SPEC",
    multiple=True,
    help="Beats metadata and known bounds. Repeatable.",
)
@click.option("--relax", is_flag=True, help="Loosen the fewest pins with which it solves.")
@click.option("--jupyter", is_flag=True, help="Add a notebook server and a kernel.")
@click.option("--name", default="", help="Default: the input's name, else gpu or cpu.")
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="lockfiles",
    help="Default: lockfiles.",
)
@click.option(
    "--channel", "channels", metavar="C", multiple=True, help="Repeatable. Default: conda-forge."
)
@click.option(
    "--extra-index-url",
    "extra_index_urls",
    metavar="URL",
    multiple=True,
    help="Asked before PyPI. Repeatable.",
)
@click.option(
    "--find-links", metavar="DIR|URL", multiple=True, help="A folder or page of files. Repeatable."
)
@options.relocking
def command(
    specs: tuple[str, ...],
    output: Path,
    dry_run: bool,
    network: "api.Network",
    as_json: bool,
    **given: Any,
) -> None:
    """Resolve a request and write lockfiles/NAME/PLATFORM/.

    A SPEC is a pip requirement, such as tensorflow==1.15.5. With no SPEC and no file, the requests
    in pyproject.toml are made, or else the folder's environment.yml or requirements.txt is read.

    Every version that is locked there already stays if it still fits; `update` moves them.
    """
    with bars.progress() as progress:
        requests = api.requests(*specs, network=network, progress=progress, **given)
        results = api.lock(
            *requests, output=output, dry_run=dry_run, network=network, progress=progress
        )
    summary.show(results, dry_run, as_json, in_full=True)
