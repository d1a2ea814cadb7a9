"""A newcomer's first minutes, in a fresh copy of the repository."""

import re
import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real

REPOSITORY = Path(__file__).parents[2]
README = (REPOSITORY / "README.md").read_text(encoding="utf-8")
REVIVE, LOCK, TESTS, EVERYDAY = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
REVIVED, LOCKED = re.findall(r"```text\n(.*?)```", README, re.DOTALL)
GIT = ("git", "-c", "user.name=t", "-c", "user.email=t@example.org")


@pytest.fixture
def clone(project):
    ignored = shutil.ignore_patterns(".git", ".nox", ".sweep", ".venv")
    shutil.copytree(REPOSITORY, project.folder, ignore=ignored, dirs_exist_ok=True)
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"], ["clean", "-fdx"]):
        project.call(*GIT, *words)
    return project


def test_ci_runs_the_test_command():
    assert TESTS in (REPOSITORY / ".ci/run").read_text()


def test_the_commands_run_and_print_what_it_shows(clone):
    printed = clone.call("sh", "-ec", f"exec 2>&1; {REVIVE}")
    assert REVIVED.splitlines()[0] in printed
    assert REVIVED.splitlines()[2].split() in map(str.split, printed.splitlines())
    assert (clone.folder / "docs/example/xor.png").read_bytes().startswith(b"\x89PNG")
    assert clone.call("git", "status", "--short") == ""

    printed = clone.call("sh", "-ec", LOCK)
    # Later releases change the numbers, and a fuller channel who supplies CUDA.
    assert printed.partition(":")[0] == LOCKED.partition(":")[0]
    assert printed.splitlines()[1] == LOCKED.splitlines()[1]
    assert clone.call("git", "status", "--short") == ""

    path = f"{clone.folder / '.venv/bin'}:/usr/bin:/bin"
    printed = clone.call("sh", "-ec", EVERYDAY, PATH=path)
    assert "lockfiles/paper/linux-64 is up to date" in printed
    assert "passed   libraries" in printed


def test_pre_commit_runs_the_hook(clone):
    hook = [Path(sys.executable).with_name("pre-commit"), "try-repo", ".", "tfresolve-check"]
    shutil.rmtree(clone.folder / "lockfiles")
    (clone.folder / "requirements.txt").write_text("tensorflow==2.10.1\n")
    clone.lock()
    for words in (["add", "."], ["commit", "-m", "Lock"]):
        clone.call(*GIT, *words)
    clone.variables["PRE_COMMIT_HOME"] = str(clone.folder / ".git/hooks-cache")
    assert "Passed" in clone.call(*hook)
    (clone.folder / "requirements.txt").write_text("tensorflow==2.10.0\n")
    assert "has tensorflow==2.10.0 where the lock has" in clone.call(*hook, "--all-files", code=1)
