"""A lab's first week with its own package, and tfresolve installed as users install it."""

import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real

REPOSITORY = Path(__file__).parents[2]
GIT = ("git", "-c", "user.name=t", "-c", "user.email=t@example.org")
PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "study"
version = "0.1"
dependencies = [
    "tensorflow-cpu==2.15.1",  # As in the paper.
]

[project.optional-dependencies]
bars = ["tqdm"]

[dependency-groups]
dev = ["pytest"]  # Not for the cluster.
"""


def test_a_week_of_work(project):
    module, root = project.folder / "src/study/__init__.py", project.folder
    module.parent.mkdir(parents=True)
    module.write_text("WORD = 'first'\n")
    (root / "pyproject.toml").write_text(PYPROJECT)
    (root / "notebooks").mkdir()

    def tfresolve(*words, code=0):
        return project.call(sys.executable, "-m", "tfresolve", *words, code=code)

    def python(line, *options, **more):
        return tfresolve("run", *options, "--", "python", "-c", line, **more).strip()

    def assert_green():
        tfresolve("check")
        tfresolve("verify", "--locked")

    tfresolve("lock", "--no-config", "-e", ".", "--extra", "bars", "--group", "dev")
    tfresolve("install")
    project.folder = root / "notebooks"
    assert python("import study, pytest, tqdm; print(study.WORD)") == "first"
    module.write_text("WORD = 'second'\n")
    assert python("import study; print(study.WORD)") == "second"
    assert_green()

    tfresolve("add", "--edit", "--no-config", "tabulate")
    added = PYPROJECT.replace("paper.\n", 'paper.\n    "tabulate",\n')
    assert (root / "pyproject.toml").read_text() == added
    in_shell = "python -c 'import study, tabulate; print(study.WORD)'"
    line = 'echo "$1" | "$0" -m tfresolve shell --shell bash'
    assert "second" in project.call("sh", "-c", line, sys.executable, in_shell)
    assert_green()

    assert "pytest" in tfresolve("install", "--no-group", "dev")
    assert_green()
    python("import pytest", "--no-group", "dev", code=1)

    tfresolve("install", "--allow-build", "--no-config")
    generator = "import importlib.metadata as m; print(m.distribution('study').read_text('WHEEL'))"
    assert "hatchling" in python(generator)
    assert python("import study; print(study.WORD)") == "second"
    assert list(project.folder.iterdir()) == []


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_it_works_outside_its_checkout(project, source):
    root, checkout = project.folder, project.folder / "checkout"
    shutil.copytree(REPOSITORY, checkout, ignore=shutil.ignore_patterns(".*"))
    shutil.copytree(REPOSITORY / "docs/example", root / "example")
    project.call(sys.executable, "-m", "venv", "venv")
    pip, tfresolve = root / "venv/bin/pip", root / "venv/bin/tfresolve"
    if source == "wheel":
        project.call(pip, "wheel", "-q", "--no-deps", checkout)
        project.call(pip, "install", "-q", *root.glob("tfresolve-*.whl"))
    else:
        for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            project.call(*GIT, "-C", checkout, *words)
        project.call(pip, "install", "-q", f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)

    assert "win-64 for the GPU" in project.call(tfresolve, "lock", "--gpu", "--platform", "win-64")
    project.folder = root / "example"
    project.call(tfresolve, "revive", "--cpu", "--prefix=env", "--try")
    project.call(tfresolve, "task", "train", "--prefix=env")
    assert (project.folder / "xor.png").is_file()
