"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from tfresolve import api
from tfresolve.cli import completion

F = TypeVar("F", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
allow_build = click.option(
    "--allow-build", is_flag=True, help="May run build code to learn dependencies."
)
one_lock = click.argument("lock", metavar="[LOCK]", required=False, shell_complete=completion.locks)
many_locks = click.argument("locks", metavar="[LOCK]...", nargs=-1, shell_complete=completion.locks)
prefix = click.option(
    "--prefix",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The environment's folder. Default: in the cache.",
)
bundles = click.option(
    "--find-links",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the files from what `fetch` wrote. Repeatable.",
)


def lock(default: str = "the only one for this platform") -> Callable[[F], F]:
    return click.option(
        "--lock", metavar="LOCK", shell_complete=completion.locks, help=f"Default: {default}."
    )


_STACK = _together(
    click.option("--gpu", is_flag=True, help="Default: if the request names a GPU build or CUDA."),
    click.option("--cpu", is_flag=True, help="Lock for the CPU alone."),
    click.option(
        "--platform",
        "platforms",
        metavar="P",
        multiple=True,
        shell_complete=completion.platforms,
        help="Repeatable. Default: this one.",
    ),
    click.option("--python", metavar="X.Y", default="", help="Default: the newest that solves."),
    click.option("--cuda", metavar="X.Y", default="", help="Choose a TensorFlow for this CUDA."),
    click.option("--cudnn", metavar="X.Y", default="", help="Choose a TensorFlow for this cuDNN."),
    click.option("--driver", metavar="V", default="", help="The target's NVIDIA driver."),
    click.option("--gpu-model", metavar="NAME", default="", help="The target's card."),
    click.option(
        "--compute-capability", metavar="X.Y", default="", help="That of the target's card."
    ),
    click.option("--glibc", metavar="X.Y", default="", help="The target's C library."),
    click.option("--no-avx", is_flag=True, help="The target's processor lacks AVX."),
    click.option("--this-machine", is_flag=True, help="Read those five from this machine."),
)


def stack(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those that narrow the choice of a stack. `--gpu` and `--cpu` arrive as one, `gpu`."""

    @functools.wraps(command)
    def merged(gpu: bool, cpu: bool, **given: Any) -> Any:
        if gpu and cpu:
            raise click.UsageError("--cpu can't go with --gpu; leave one out.")
        return command(gpu=False if cpu else gpu or None, **given)

    return _STACK(merged)


_NETWORK = _together(
    click.option(
        "--mirror",
        metavar="NAME|URL",
        default="",
        shell_complete=completion.mirrors,
        help="A mirror of PyPI, such as tuna.",
    ),
    click.option("--index-url", metavar="URL", default="", help="The same as --mirror URL."),
    click.option("--conda-mirror", metavar="URL", default="", help="A mirror of conda-forge."),
    click.option(
        "--trusted-host",
        metavar="HOST",
        multiple=True,
        help="Allow plain HTTP or an unchecked certificate there. Repeatable.",
    ),
    click.option("--offline", is_flag=True, help="Use only the cache."),
    click.option("--no-config", is_flag=True, help="Ignore pip's and conda's settings."),
)


def network(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those of every command that may reach the network. They arrive as one, `network`."""

    @functools.wraps(command)
    def merged(**given: Any) -> Any:
        own = {name: given.pop(name) for name in api.Network.__dataclass_fields__}
        return command(network=api.Network(**own), **given)

    return _NETWORK(merged)


relocking = _together(allow_build, dry_run, network, as_json)
