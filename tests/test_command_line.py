"""How the commands talk: to a terminal, to a pipe, to a shell that completes them."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from tfresolve.cli import main

ESCAPE = "\x1b["


@pytest.fixture(autouse=True)
def packages(world, user):
    world.tensorflow("2.10.1", "six")
    world.wheel("six", "1.16.0")
    Path("requirements.txt").write_text("six\nargparse\n")


def test_version(capfd):
    assert main.run(["--version"]) == 0
    assert version("tfresolve") in capfd.readouterr().out


def test_quiet_leaves_warnings_errors_and_answers(user, world):
    world.tensorflow("2.99.0")
    result = user("lock", "-q", "--platform", "linux-64")
    assert (result.out, result.err) == ("", "")
    assert "six 1.16.0" in user("why", "six", "-q").out
    assert user("check", "-q", "--json").json["success"]
    assert user("lock", "-q", "tensorflow>2.90", "--platform", "linux-64").err.startswith(
        "warning:"
    )
    assert "you ask for absent" in user("lock", "-q", "absent", code=1).err


def test_verbose_tells_of_stacks_and_requests_but_not_of_logins(user, world):
    index = world.index_url.replace("://", "://me:hunter2@")
    said = user("lock", "-v", "--platform", "linux-64", "--index-url", index).err
    assert "trying TensorFlow 2.10.1 with Python 3.10" in said
    assert f"GET {world.index_url}/six/" in said
    assert "hunter2" not in said
    assert "GET" not in user("update").err


def test_both_may_stand_before_the_command(user, capfd):
    user.lock()
    assert main.run(["-q", "check"]) == 0
    assert capfd.readouterr().out == ""


def on_a_terminal(user, **variables):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tfresolve", *user._arguments("lock", ["--platform=linux-64"])]
    variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=variables):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
    shutil.rmtree("lockfiles")
    return shown.decode()


def test_colour_is_for_terminals_that_want_it(user):
    colour = re.compile(r"\x1b\[(\d+;)*3\dm")
    assert colour.search(on_a_terminal(user))
    plain = on_a_terminal(user, NO_COLOR="1")
    assert "Locked" in plain
    assert not colour.search(plain)
    piped = user.apart("lock", "--platform=linux-64")
    assert "note:" in piped.err
    assert ESCAPE not in piped.out + piped.err


def test_a_reader_that_leaves_early_gets_no_traceback(user):
    user.lock()
    process = user.start("export", "--format", "conda-lock")
    process.stdout.close()
    assert process.stderr.read() == ""
    process.stderr.close()
    process.wait()


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4.4")
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ch", "check"),
        ("install p", "paper"),
        ("check paper/", "paper/linux-64"),
        ("update --lock paper si", "six"),
        ("lock --platform osx", "osx-64 osx-arm64"),
        ("export --format e", "environment explicit"),
        ("lock --dry", "--dry-run"),
    ],
)
def test_bash_completes(user, line, offered):
    user.lock("--name", "paper")
    script = """
        eval "$(tfresolve completion bash)"
        COMP_WORDS=(tfresolve "$@"); COMP_CWORD=$#
        _tfresolve_completion tfresolve; echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-c", script, "bash", *line.split()]
    assert (
        subprocess.check_output(command, env={**os.environ, "PATH": path}, text=True)
        == f"{offered}\n"
    )
