"""The `tfresolve` command, and the one place where errors become text and exit codes."""

import importlib
import io
import itertools
import os
import signal
import sys
from typing import NoReturn

import click

from tfresolve.cli import console
from tfresolve.errors import Error, SourceError

COMMANDS = ("lock", "install", "run", "verify", "doctor", "why", "matrix", "fetch", "init", "cache")


class _Commands(click.Group):
    """Imports a command only when it is used: the solvers take a while to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"tfresolve.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tfresolve")
def tfresolve() -> None:
    """Lock conda and pip environments in which TensorFlow runs, and prove it."""


def run(arguments: list[str]) -> int:
    as_json = "--json" in itertools.takewhile("--".__ne__, arguments)
    try:
        code = tfresolve.main(
            arguments, "tfresolve", standalone_mode=False, windows_expand_args=False
        )
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        console.say("interrupted")
        return 130
    except Error as error:
        return console.fail(error, as_json)
    except OSError as error:
        place = f" {error.filename}" if error.filename else " the disk"
        hint = "check that there is room, and that you may write there"
        return console.fail(
            SourceError(f"can't use{place}: {error.strerror or error}", hint=hint), as_json
        )
    return code or 0


def _interrupt(*_: object) -> NoReturn:
    sys.unraisablehook = lambda _: None  # Objects caught half made would complain as they go.
    raise KeyboardInterrupt


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    # Threads that read ahead may still wait on the network, and nothing needs their answers.
    os._exit(code)
