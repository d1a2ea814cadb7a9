import json
import subprocess
import sys
from pathlib import Path

import yaml

WORKFLOW = Path(".github/workflows/verify.yml")


def test_the_workflow_gives_each_lock_a_job_on_a_fitting_runner(world, user, monkeypatch):
    world.tensorflow("2.10.1")
    user.lock("--gpu", "--name", "gpu", platform="win-64")
    user.lock("--cpu")
    user("init")
    listing = yaml.safe_load(WORKFLOW.read_text())["jobs"]["locks"]["steps"][-1]["run"]
    monkeypatch.setenv("GITHUB_OUTPUT", "output")
    subprocess.run([sys.executable, "-c", listing], check=True)
    assert json.loads(Path("output").read_text().removeprefix("jobs=")) == [
        {"lock": "lockfiles/cpu/linux-64", "runner": "ubuntu-latest"},
        {"lock": "lockfiles/gpu/win-64", "runner": ["self-hosted", "gpu", "windows"]},
    ]


def test_the_session_passes_its_arguments_on(user, monkeypatch):
    user("init")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    command = [sys.executable, "-m", "nox", "-s", "verify", "--", "absent"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "there is no lock called absent" in done.stdout + done.stderr


def test_nothing_is_overwritten(user):
    Path("noxfile.py").write_text("# mine\n")
    assert "def verify(session)" in user("init").out
    assert Path("noxfile.py").read_text() == "# mine\n"
    assert user("init").out.count("Kept") == 2
