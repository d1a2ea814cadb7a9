"""The `tfresolve` command, and the one place where errors become text and exit codes."""

import gc
import importlib
import io
import itertools
import os
import signal
import sys
from functools import partial
from typing import NoReturn

import click

from tfresolve.cli import console
from tfresolve.errors import DiskError, Error, InputError

_EDITS = ("add", "remove", "update")
_SECTIONS = {
    "Make or change a lock": ("revive", "lock", *_EDITS),
    "Use a lock": ("run", "task", "install", "uninstall", "shell", "shell-hook", "export", "fetch"),
    "Test a lock": ("check", "verify", "init"),
    "Look something up": ("info", "list", "tree", "why", "matrix"),
    "Look after this machine": ("doctor", "cache", "completion"),
}
COMMANDS = tuple(itertools.chain(*_SECTIONS.values()))
# The module and the name of each command that isn't `command` in a module of its own.
_HOMES = {
    **{name: ("edit", name) for name in _EDITS},
    "shell": ("shell", "shell"),
    "shell-hook": ("shell", "shell_hook"),
    "list": ("listing", "list_packages"),
    "tree": ("listing", "tree"),
}


def _turn_down(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    console.Volume.quiet |= is_given


def _turn_up(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if not is_given or console.Volume.verbose:
        return
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.say(f"{record.relativeCreated / 1000:6.2f} s  {record.getMessage()}")

    console.Volume.verbose = True
    logger, handler = logging.getLogger("tfresolve"), Handler()
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    context.find_root().call_on_close(partial(logger.removeHandler, handler))
    context.find_root().call_on_close(partial(logger.setLevel, logging.NOTSET))


_VOLUME = [
    click.Option(
        names, is_flag=True, is_eager=True, expose_value=False, callback=callback, help=text
    )
    for names, callback, text in (
        (["-q", "--quiet"], _turn_down, "Leave out progress, notes and summaries."),
        (["-v", "--verbose"], _turn_up, "Log the versions tried, and each HTTP request."),
    )
]


class _Commands(click.Group):
    """Imports a command only when it is used, and gives each `-q` and `-v`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = _HOMES.get(cmd_name, (cmd_name, "command"))
        command: click.Command = getattr(importlib.import_module(f"tfresolve.cli.{module}"), name)
        for each in (command, *getattr(command, "commands", {}).values()):
            each.params += [option for option in _VOLUME if option not in each.params]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, names in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    (name.ljust(width), command.get_short_help_str(formatter.width - width - 6))
                    for name in names
                    if (command := self.get_command(ctx, name))
                )


@click.group(
    cls=_Commands, params=[*_VOLUME], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(None, "-V", "--version", package_name="tfresolve")
def tfresolve() -> None:
    """Lock conda and pip environments in which TensorFlow runs, and prove it."""


def run(arguments: list[str]) -> int:
    as_json = "--json" in itertools.takewhile("--".__ne__, arguments)
    console.Volume.quiet = console.Volume.verbose = False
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
        return console.fail(DiskError.of(error), as_json)
    except UnicodeEncodeError as error:
        message = f"this locale's encoding, {error.encoding}, can't hold the name {error.object!a}"
        return console.fail(InputError(message, hint="set PYTHONUTF8=1"), as_json)
    return code or 0


def _interrupt(*_: object) -> NoReturn:
    sys.unraisablehook = lambda _: None  # Objects caught half made would complain as they go.
    raise KeyboardInterrupt


def main() -> NoReturn:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Input files are UTF-8 and may name any path. Only a new process can change the encoding.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(1_000_000)  # Little here is cyclic, and looking costs a tenth of a run.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)  # Children have no terminal, and need stopping.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except SystemExit as ending:  # After a closed pipe. On Windows, a last flush would complain.
        code = int(ending.code or 0)
    except OSError:  # The output itself goes to a full disk, so there is nowhere to say it.
        code = DiskError.exit_code
    # Threads that prefetch may still wait on the network, and nothing needs their answers.
    os._exit(code)
