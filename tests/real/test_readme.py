"""A newcomer's first minutes, in a fresh copy of the repository."""

import re
import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real

REPOSITORY = Path(__file__).parents[2]
README = (REPOSITORY / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def clone(project):
    ignored = shutil.ignore_patterns(".git", ".nox", ".sweep", ".venv", "lockfiles")
    shutil.copytree(REPOSITORY, project.folder, ignore=ignored, dirs_exist_ok=True)
    return project


def test_the_commands_run_and_print_what_it_shows(clone):
    first, tests, everyday = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    # This test is part of what that command starts, so it is left to CI.
    assert tests in (REPOSITORY / ".ci/run").read_text()

    shown = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1]
    printed = clone.call("sh", "-ec", first)
    # Later releases change the numbers, and a fuller channel who supplies CUDA.
    assert printed.partition(":")[0] == shown.partition(":")[0]
    assert printed.splitlines()[1] == shown.splitlines()[1]

    path = f"{clone.folder / '.venv/bin'}:/usr/bin:/bin"
    printed = clone.call("sh", "-ec", everyday, PATH=path)
    assert "lockfiles/paper/linux-64 is up to date" in printed
    assert "passed   libraries" in printed


def test_pre_commit_runs_the_hook(clone):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    hook = [Path(sys.executable).with_name("pre-commit"), "try-repo", ".", "tfresolve-check"]
    (clone.folder / "requirements.txt").write_text("tensorflow==2.10.1\n")
    clone.lock()
    for words in (["init"], ["add", "."], ["commit", "-m", "Lock"]):
        clone.call(*git, *words)
    clone.variables["PRE_COMMIT_HOME"] = str(clone.folder / ".git/hooks-cache")
    assert "Passed" in clone.call(*hook)
    (clone.folder / "requirements.txt").write_text("tensorflow==2.10.0\n")
    assert "has tensorflow==2.10.0 where the lock has" in clone.call(*hook, "--all-files", code=1)
