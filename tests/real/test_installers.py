"""Each of a lock's three files gives a TensorFlow that trains, with the tool that it is for."""

import json
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    "installer",
    # test_exports.py gives the same files to the stock installers, for one release.
    [
        "tfresolve",
        *(pytest.param(tool, marks=pytest.mark.long) for tool in ("micromamba", "conda-lock")),
    ],
)
@pytest.mark.parametrize("words", ["2.10.1 --conda numpy", "1.15.5", "1.0.0"])
def test_the_environment_trains_a_model(project, peers, words, installer):
    release, *more = words.split()
    lock = project.lock(f"tensorflow=={release}", "--cpu", *more)
    micromamba = peers / "micromamba"
    if installer == "tfresolve":
        project.tfresolve("install", "--prefix", project.prefix)
    elif installer == "micromamba":
        project.call(
            micromamba,
            "create",
            "--yes",
            "-p",
            project.prefix,
            "-f",
            lock / "environment.yml",
        )
    else:
        conda_lock = Path(sys.executable).with_name("conda-lock")
        options = ["--conda", micromamba, "--prefix", project.prefix]
        project.call(conda_lock, "install", *options, lock / "conda-lock.yml")
    assert project.trains() == release


def test_real_conda_activates_and_lists_a_named_environment(project, peers):
    project.lock("tensorflow==1.0.0", "--cpu")
    home = {"HOME": str(project.folder / "home")}
    project.tfresolve("install", "--name", "myenv", **home)
    script = 'eval "$("$0" shell.bash hook)"; conda activate myenv; which python; conda list --json'
    python, listing = project.call("bash", "-c", script, peers / "conda", **home).split("\n", 1)
    assert python == f"{home['HOME']}/.conda/envs/myenv/bin/python"
    channels = {package["name"]: package["channel"] for package in json.loads(listing)}
    assert (channels["python"], channels["tensorflow"]) == ("conda-forge", "pypi")


@pytest.mark.parametrize("python", ["2.7", "3.5"])
def test_an_old_python_builds_its_own_sdists(project, python):
    project.lock("tensorflow==1.0.1", "termcolor==1.1.0", "wrapt==1.12.1", "--python", python)
    steps = project.verify()
    assert steps["import"]["detail"] == "tensorflow 1.0.1, termcolor, wrapt"
    assert steps["compute"]["status"] == "passed"
