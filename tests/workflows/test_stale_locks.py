"""The commands that use a lock say when it is stale."""

import subprocess
import sys
from pathlib import Path

import pytest
from world.sources import HERE

from tfresolve import api

STALE = "is stale: requirements.txt:1 has six<2 where the lock has six"
COMMANDS = [["install"], ["export", "--format", "requirements"], ["run", "--", "python", "-V"]]


@pytest.fixture(autouse=True)
def locked(installable):
    Path("requirements.txt").write_text("six\n")
    installable()


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_a_stale_lock_is_a_warning_and_with_locked_a_failure(user, tmp_path, words):
    command, *rest = words
    Path("requirements.txt").write_text("six<2\n")
    refused = user.apart(command, "--locked", *rest, code=1)
    assert "six<2 where the lock has six" in refused.err and "lock again with" in refused.err
    assert refused.out == "" and not (tmp_path / "cache/envs").exists()
    assert STALE in user.apart(command, "--quiet", *rest).err
    Path("requirements.txt").write_text("six  # As before.\n")
    assert "stale" not in user.apart(command, "--locked", *rest).err


def test_verify_warns_and_with_locked_runs_no_step(user):
    Path("requirements.txt").write_text("six<2\n")
    assert "is stale" in user("verify", "--locked", "--json", code=1).json["error"]["message"]
    # This TensorFlow computes nothing, so verify fails at that step.
    said = user("verify", code=1)
    assert STALE in said.err and "passed   install" in said.out


def test_the_api_refuses_whatever_check_does():
    Path("lockfiles/cpu", HERE, "environment.yml").unlink()
    for call in (api.install, api.verify, lambda **more: api.export(None, "environment", **more)):
        with pytest.raises(api.Error, match=r"environment\.yml is missing"):
            call(locked=True, network=api.Network(offline=True, no_config=True))


def test_an_input_that_can_not_be_read_stops_only_a_command_with_locked(user):
    Path("requirements.txt").write_text("six = = 2\n")
    assert "may be stale: " in user("export", "--format", "requirements").err
    user("export", "--format", "requirements", "--locked", code=2)


def test_a_local_wheel_that_was_built_again_is_a_warning(user, world, installable):
    name = world.wheel("own", "1.0")
    Path(name).write_bytes(world.uploads[name].content)
    installable(name)
    assert "stale" not in user("export", "--format", "requirements").err
    Path(name).write_bytes(b"another build")
    assert f"is stale: {name} has sha256" in user("export", "--format", "requirements").err


def test_a_bundle_has_no_inputs_and_is_not_called_stale(user, tmp_path, monkeypatch):
    user("fetch", "--to", tmp_path / "usb/bundle")
    monkeypatch.chdir(tmp_path / "usb/bundle")
    assert "stale" not in user("install", f"cpu/{HERE}", "--offline", "--find-links", ".").err


def test_looking_for_staleness_loads_no_solver():
    code = "import sys, tfresolve.workflows.stale; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"requests", "resolvelib", "yaml"}.intersection(loaded)


def test_running_in_an_installed_lock_loads_no_conda_library(user):
    user("install")
    code = (
        "import os, sys; from tfresolve.cli.main import run; "
        "os.execve = lambda *_: sys.exit(print(*sys.modules)); run(['run', '--', 'python'])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tfresolve.lock.lockfile" in loaded
    assert "rattler" not in loaded
