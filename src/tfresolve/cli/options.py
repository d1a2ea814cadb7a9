"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from tfresolve import api
from tfresolve.cli import completion, subfolder

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
locked = click.option("--locked", is_flag=True, help="Fail if the lock is stale, as `check` would.")
allow_build = click.option(
    "--allow-build", is_flag=True, help="May run build code to learn dependencies."
)


def _as_typed(context: click.Context, _parameter: click.Parameter, path: Path) -> Path:
    """Follow a link called `lockfiles` here if it was typed. By default, it would be refused."""
    is_typed = context.get_parameter_source("output") is not ParameterSource.DEFAULT
    return path.resolve() if is_typed and path == Path("lockfiles") and path.is_symlink() else path


_lock_argument = functools.partial(click.argument, shell_complete=completion.locks)
_lock_option = functools.partial(
    click.option, "--lock", metavar="LOCK", shell_complete=completion.locks
)


def one_lock(command: Callable[..., Any]) -> Callable[..., Any]:
    """Let a command take `LOCK` or `--lock LOCK`. Either reaches it as the keyword `lock`."""

    @_lock_argument("lock", metavar="[LOCK]", required=False)
    @_lock_option("flagged", help="The same as LOCK.")
    @functools.wraps(command)
    def merged(lock: str | None, flagged: str | None, **given: Any) -> Any:
        if lock and flagged and lock != flagged:
            raise click.UsageError(f"{lock} and --lock {flagged} are two locks; leave one out.")
        return command(lock=subfolder.reference(lock or flagged), **given)

    return merged


def many_locks(command: Callable[..., Any]) -> Callable[..., Any]:
    """Let a command take `LOCK...` and `--lock LOCK`. All reach it as the keyword `locks`."""

    @_lock_argument("locks", metavar="[LOCK]...", nargs=-1)
    @_lock_option("flagged", multiple=True, help="The same as LOCK. Repeatable.")
    @functools.wraps(command)
    def merged(locks: tuple[str, ...], flagged: tuple[str, ...], **given: Any) -> Any:
        return command(locks=subfolder.references(locks + flagged), **given)

    return merged


prefix = click.option(
    "--prefix",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The environment's folder. Default: in the cache, or in TFRESOLVE_ENVS_DIR.",
)
environment_name = click.option(
    "--name", metavar="ENV", help="The environment that `conda activate ENV` finds."
)
output = click.option(
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="lockfiles",
    callback=_as_typed,
    help="Default: lockfiles.",
)
bundles = click.option(
    "--find-links",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the files from what `fetch` wrote. Repeatable.",
)
no_groups = click.option(
    "--no-group",
    "no_groups",
    metavar="NAME",
    multiple=True,
    help="Leave out a group or an extra. Repeatable.",
)


def lock(default: str = "the one that fits this machine") -> Callable[[F], F]:
    def from_here(context: click.Context, _parameter: click.Parameter, given: str | None) -> Any:
        return given if context.resilient_parsing else subfolder.reference(given)

    return _lock_option(help=f"Default: {default}.", callback=from_here)


_NETWORK = together(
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
        "--torch-mirror", metavar="NAME|URL", default="", help="A mirror of PyTorch's own index."
    ),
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
    """Add the network options to a command. They reach it as one keyword, `network`."""

    @functools.wraps(command)
    def merged(**given: Any) -> Any:
        own = {name: given.pop(name) for name in api.Network.__dataclass_fields__}
        return command(network=api.Network(**own), **given)

    return _NETWORK(merged)


relocking = together(allow_build, dry_run, network, as_json)
