"""`tfresolve lock`."""

import typing
from dataclasses import replace
from pathlib import Path

import click

from tfresolve.cli import bars, console, host, summary, survey
from tfresolve.cli.network import Network, network_options
from tfresolve.cli.stack_options import stack_options
from tfresolve.errors import InputError
from tfresolve.inputs import gather, options
from tfresolve.inputs.declared import conda_spec, pip_spec
from tfresolve.lock import fit, folder
from tfresolve.lock.model import Lock
from tfresolve.request import CudaFrom, Request
from tfresolve.resolve.resolver import resolve
from tfresolve.sources.addresses import without_secrets
from tfresolve.sources.session import Sources


@click.command("lock")
@click.argument("specs", metavar="[SPEC]...", nargs=-1)
@click.option(
    "-f",
    "--file",
    "files",
    metavar="FILE",
    multiple=True,
    type=Path,
    help="A requirements or environment file. Repeatable.",
)
@click.option("--conda", metavar="SPEC", multiple=True, help="A conda package. Repeatable.")
@stack_options
@click.option(
    "--cuda-from",
    type=click.Choice(typing.get_args(CudaFrom)),
    default="auto",
    help="Who supplies CUDA and cuDNN.",
)
@click.option("--as-of", metavar="DATE|git", default="", help="Take nothing published later.")
@click.option(
    "--override", metavar="SPEC", multiple=True, help="Beats metadata and known bounds. Repeatable."
)
@click.option("--jupyter", is_flag=True, help="Add a notebook server and a kernel.")
@click.option("--name", default="", help="Default: the input's name, else gpu or cpu.")
@click.option(
    "--output", metavar="DIR", type=Path, default=folder.DEFAULT_ROOT, help="Default: lockfiles."
)
@click.option("--channel", metavar="C", multiple=True, help="Repeatable. Default: conda-forge.")
@click.option(
    "--extra-index-url", metavar="URL", multiple=True, help="Asked before PyPI. Repeatable."
)
@network_options
@console.json_option
def command(
    specs: tuple[str, ...],
    files: tuple[Path, ...],
    conda: tuple[str, ...],
    base: Request,
    cuda_from: CudaFrom,
    as_of: str,
    override: tuple[str, ...],
    jupyter: bool,
    name: str,
    output: Path,
    channel: tuple[str, ...],
    extra_index_url: tuple[str, ...],
    network: Network,
    as_json: bool,
) -> None:
    """Resolve a request and write lockfiles/NAME/PLATFORM/.

    A SPEC is a pip requirement, such as tensorflow==1.15.5. With no SPEC and no file, the folder's
    environment.yml or requirements.txt is read; with neither, TensorFlow alone is locked.
    """
    if not specs and not files and (files := tuple(gather.default_files(Path()))):
        console.note(f"reading {files[0]}")
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} isn't a folder", hint="give --output another place")
    flags = replace(
        base,
        name=options.lock_name(name),
        pip=tuple(map(pip_spec, specs)),
        conda=tuple(map(conda_spec, conda)),
        overrides=tuple(pip_spec(text).text for text in override),
        cuda_from=cuda_from,
        as_of=options.date(as_of, files),
        jupyter=jupyter,
        channels=channel,
        extra_indexes=extra_index_url,
    )
    gathered = gather.gather(flags, files)
    request, settings = gathered.request, network.settings(gathered.index_url, gathered.logins)
    for note in gathered.notes:
        console.note(note)
    network.note_unused_indexes()
    with Sources(settings, request.channels, request.extra_indexes) as sources:
        with bars.progress() as progress:
            progress.stage("resolving")
            locks = resolve(request, sources)
        folder.write(locks, output, lambda package: without_secrets(sources.url_of(package)))
    for warning in dict.fromkeys(warning for lock in locks for warning in lock.warnings):
        console.warn(warning)
    for lock in locks:
        _warn_of_unused_card(lock)
    if as_json:
        console.show_json({"locks": [summary.document(lock, output) for lock in locks]})
    else:
        console.show("\n\n".join("\n".join(summary.lines(lock, output)) for lock in locks))


def _warn_of_unused_card(lock: Lock) -> None:
    """Said, and never recorded: a lock doesn't depend on the host unasked."""
    if lock.platform != host.platform_name():
        return
    computer = survey.this_computer()
    if computer.cards and not lock.stack.gpu:
        console.warn(f"this lock won't use this machine's {computer.cards[0].name}; --gpu would")
    for shortfall in fit.shortfalls(lock, computer):
        console.warn(f"this lock won't run here: {shortfall}; --this-machine solves for this one")
