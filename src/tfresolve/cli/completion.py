"""`tfresolve completion`, and the words that the shell is offered."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from tfresolve.errors import Error

VARIABLE = "_TFRESOLVE_COMPLETE"


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "fish", "zsh"]))
def command(shell: str) -> None:
    """Print the script that completes commands, locks and packages.

    \b
    bash, zsh:  eval "$(tfresolve completion bash)"
    fish:       tfresolve completion fish | source
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "tfresolve", VARIABLE, f"{shell}_source")


# Every command imports this module, so each of these imports what it alone needs.


def locks(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tfresolve.lock import folder

    with suppress(Error, OSError):
        found = folder.find([], Path())
        labels = [f"{place.parent.name}/{place.name}" for place in found if "/" in typed]
        paths = [place.as_posix() for place in found if typed]
        return _starting(typed, [*(place.parent.name for place in found), *labels, *paths])
    return []


def packages(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tfresolve.lock import folder, lockfile

    with suppress(Error, OSError):
        places = folder.find(list(filter(None, [context.params.get("lock")])), Path())
        found = (lockfile.read(place / lockfile.FILE_NAME) for place in places)
        return _starting(typed, (package.name for lock in found for package in lock.packages))
    return []


def platforms(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tfresolve.model.target import PLATFORMS

    return _starting(typed, PLATFORMS)


def mirrors(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tfresolve.knowledge.mirrors import named_mirrors

    return _starting(typed, named_mirrors())


def _starting(typed: str, words: Iterable[str]) -> list[str]:
    return sorted({word for word in words if word.startswith(typed)})
