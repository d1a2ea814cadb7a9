"""`tfresolve lock`."""

import os
import typing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tfresolve.cli import bars, console, host, summary, survey
from tfresolve.cli.builder import Builder
from tfresolve.cli.network import Network, network_options
from tfresolve.cli.stack_options import request_from, stack_options
from tfresolve.errors import InputError
from tfresolve.inputs import gather, named_requests, options
from tfresolve.inputs.text import relative
from tfresolve.lock import fit, folder
from tfresolve.lock.model import Lock
from tfresolve.packages import Package
from tfresolve.request import CudaFrom, Spec
from tfresolve.resolve.resolver import resolve
from tfresolve.sources.addresses import without_secrets
from tfresolve.sources.gateway import Sources


@click.command("lock")
@click.argument("specs", metavar="[SPEC]...", nargs=-1)
@click.option(
    "-f",
    "--file",
    "files",
    metavar="FILE",
    multiple=True,
    type=Path,
    help="An input file. Repeatable.",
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
@click.option("--relax", is_flag=True, help="Loosen the fewest pins with which it solves.")
@click.option("--jupyter", is_flag=True, help="Add a notebook server and a kernel.")
@click.option("--name", default="", help="Default: the input's name, else gpu or cpu.")
@click.option(
    "--output", metavar="DIR", type=Path, default=folder.DEFAULT_ROOT, help="Default: lockfiles."
)
@click.option("--channel", metavar="C", multiple=True, help="Repeatable. Default: conda-forge.")
@click.option(
    "--extra-index-url", metavar="URL", multiple=True, help="Asked before PyPI. Repeatable."
)
@click.option(
    "--find-links", metavar="DIR|URL", multiple=True, help="A folder or page of files. Repeatable."
)
@click.option("--allow-build", is_flag=True, help="May run build code to learn dependencies.")
@network_options
@console.json_option
def command(output: Path, network: Network, as_json: bool, **given: Any) -> None:
    """Resolve a request and write lockfiles/NAME/PLATFORM/.

    A SPEC is a pip requirement, such as tensorflow==1.15.5. With no SPEC and no file, the requests
    in pyproject.toml are made, or else the folder's environment.yml or requirements.txt is read.
    """
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} isn't a folder", hint="give --output another place")
    network.note_unused_indexes()
    locks: list[Lock] = []
    addresses: dict[Package, str] = {}
    mirrored = False
    for job in _jobs(given):
        gathered = _gather(job, output, network)
        settings = network.settings(gathered.index_url, gathered.logins, gathered.trusted_hosts)
        mirrored |= bool(settings.index_url or settings.channel_urls or settings.channel_alias)
        with Sources(settings, gathered.request) as sources, bars.progress() as progress:
            progress.stage("resolving")
            sources.metadata.build = Builder(sources).of_sdist if job["allow_build"] else None
            for lock in resolve(gathered.request, sources):
                locks.append(lock)
                packages: list[Package] = [*lock.conda, *lock.pip]
                addresses |= {p: _public(sources.url_of(p)) for p in packages}
    folder.write(locks, output, addresses.__getitem__)
    if mirrored:
        console.note("conda-lock.yml has your mirror's addresses; the other two files have none")
    for line in summary.changes(locks):
        console.say(line)
    for warning in dict.fromkeys(warning for lock in locks for warning in lock.warnings):
        console.warn(warning)
    for lock in locks:
        _warn_of_unused_card(lock)
    if as_json:
        console.show_json({"locks": [summary.document(lock, output) for lock in locks]})
    else:
        console.show("\n\n".join("\n".join(summary.lines(lock, output)) for lock in locks))


def _public(url: str) -> str:
    return url if url.startswith("git+ssh") else without_secrets(url)


def _jobs(given: dict[str, Any]) -> list[dict[str, Any]]:
    """The options of each request to make. What the command line says beats pyproject.toml."""
    typed = given | {key: tuple(map(Spec, given[key])) for key in ("specs", "conda")}
    if given["specs"]:
        options.check_specs(given["specs"])
        return [typed]
    named = named_requests.read(given["files"][0] if given["files"] else Path("pyproject.toml"))
    if not named:
        found = [] if given["files"] else gather.default_files(Path())
        for path in found:
            console.note(f"reading {path}")
        return [typed | {"files": given["files"] or tuple(found)}]
    chosen = [
        request for request in named if given["name"] in ("", request.name) or len(named) == 1
    ]
    if not chosen:
        names = ", ".join(request.name for request in named)
        raise InputError(f"pyproject.toml has no lock {given['name']}", hint=f"choose from {names}")
    source = click.get_current_context().get_parameter_source
    explicit = {
        key: value for key, value in given.items() if source(key) is ParameterSource.COMMANDLINE
    }
    if explicit.keys() & {"gpu", "cpu"}:
        explicit |= {"gpu": given["gpu"], "cpu": given["cpu"]}
    return [
        command.make_context("lock", list(request.arguments)).params
        | explicit
        | {"specs": request.pip, "conda": (*request.conda, *typed["conda"])}
        | {"files": (*request.files, *given["files"][1:])}
        for request in chosen
    ]


def _gather(job: dict[str, Any], output: Path, network: Network) -> gather.Gathered:
    flags = replace(
        request_from(job),
        name=options.lock_name(job["name"]),
        pip=job["specs"],
        conda=job["conda"],
        overrides=tuple(map(options.override, job["override"])),
        cuda_from=job["cuda_from"],
        as_of=options.date(job["as_of"], job["files"]),
        jupyter=job["jupyter"],
        relax=job["relax"],
        channels=job["channel"],
        extra_indexes=job["extra_index_url"],
        find_links=job["find_links"],
    )
    with Sources(network.settings()) as sources:
        build = Builder(sources).requires_of if job["allow_build"] else None
        gathered = gather.gather(flags, job["files"], build, os.environ)
    for note in gathered.notes:
        console.note(note)
    request = gathered.request
    if any("@ file:" in s.text for s in request.pip) or any(
        "://" not in p for p in request.find_links
    ):
        root = relative(Path(), output / "name/platform")
        return replace(gathered, request=replace(request, root=root))
    return gathered


def _warn_of_unused_card(lock: Lock) -> None:
    """Said, and never recorded: a lock doesn't depend on the host unasked."""
    if lock.platform != host.platform_name():
        return
    computer = survey.this_computer()
    if computer.cards and not lock.stack.gpu:
        console.warn(f"this lock won't use this machine's {computer.cards[0].name}; --gpu would")
    for shortfall in fit.shortfalls(lock, computer):
        console.warn(f"this lock won't run here: {shortfall}; --this-machine solves for this one")
