"""`revive` starts large downloads early, and a later round checks only what may have changed."""

import shutil
import threading

import pytest
from world.server import Reply
from world.sources import HERE, THIS_PYTHON, tag

from revive.test_revive import ELSEWHERE, locked, write
from revive.test_revive import revive as revive
from tfresolve.verify.names.checker import Lookup, NameChecker

CODE = "import tensorflow, six, tabulate\n"
OPTIONAL_TQDM = "try:\n    import tqdm\nexcept ImportError:\n    pass\nelse:\n    tqdm.gone\n"


@pytest.fixture
def looked_up(monkeypatch):
    """The names that each process was asked for."""
    batches, run = [], NameChecker.run

    def recorded(checker, tasks):
        batches.append({task.name for task in tasks if isinstance(task, Lookup)})
        return run(checker, tasks)

    monkeypatch.setattr(NameChecker, "run", recorded)
    return batches


def test_a_later_round_does_not_import_a_library_that_nothing_has_changed_for(
    world, revive, looked_up
):
    world.wheel("tabulate", "0.8", files={"tabulate.py": "import tqdm\n"})
    write({"train.py": CODE})
    report = revive("--json").json
    assert (report["rounds"], report["revived"]) == (2, True)
    assert looked_up[0] == {"tensorflow", "six", "tabulate"}
    assert looked_up[-1] == {"tabulate"}


def test_a_library_is_checked_again_if_it_had_looked_for_the_new_package(world, revive):
    world.wheel("six", "1.17.0", files={"six.py": OPTIONAL_TQDM})
    world.wheel("tabulate", "0.8", files={"tabulate.py": "import tqdm\n"})
    write({"train.py": CODE})
    assert "with tqdm 4.0; six fails" in revive().err


def test_a_library_is_checked_again_if_one_before_it_loaded_the_changed_package(
    world, revive, looked_up
):
    world.wheel("tqdm", "4.1", files={"tqdm.py": "new = 1\n"})
    world.wheel("tqdm", "4.0", files={"tqdm.py": "old = 1\n"})
    world.wheel("six", "1.17.0", "tqdm", files={"six.py": "import tqdm\n"})
    world.wheel("tabulate", "0.8", "tqdm", files={"tabulate.py": "import tqdm\n"})
    write({"train.py": f"{CODE}import tqdm\ntqdm.old\n"})
    revive()
    assert locked()["tqdm"] == "4.0"
    assert looked_up[-1] == {"six", "tabulate", "tqdm", "tqdm.old"}


@pytest.mark.parametrize("file", ["tqdm.pth", "tqdm-4.1.data/data/lib/libtqdm.so"])
def test_a_file_that_may_affect_any_library_has_all_checked_again(world, revive, looked_up, file):
    world.wheel("tqdm", "4.1", files={"tqdm.py": "", file: ""})
    world.wheel("tabulate", "0.8", files={"tabulate.py": "import tqdm\n"})
    write({"train.py": CODE})
    assert revive("--json").json["rounds"] == 2
    assert looked_up[-1] == {"tensorflow", "six", "tabulate"}


def test_python_and_the_framework_are_downloaded_once_and_before_the_solve_ends(world, revive):
    asked_for = {name: threading.Event() for name in (r"tensorflow-.*\.whl", r"python-.*\.bz2")}
    for pattern, event in asked_for.items():
        world.faults[pattern] = lambda _, headers, it=event: (
            None if "Range" in headers else it.set()
        )
    world.wheel("tabulate", "0.8", "slow-page")
    world.wheel("slow-page", "1.0")
    world.faults["simple/slow-page"] = lambda *_: (
        None if all(event.wait(30) for event in asked_for.values()) else Reply(404)
    )
    write({"train.py": CODE})
    revive()
    assert "slow-page" in locked()
    assert [len(world.downloads_of(pattern)) for pattern in asked_for] == [1, 1]


@pytest.mark.parametrize("words", [["--dry-run"], ["--platform", ELSEWHERE]])
def test_nothing_is_downloaded_for_a_lock_that_is_not_installed(world, revive, words):
    write({"train.py": "import tensorflow\n"})
    revive(*words)
    assert not world.downloads_of(r"tensorflow-.*\.whl|python-.*\.bz2")


def test_what_the_cache_holds_unpacked_is_not_downloaded_again(world, revive, folder):
    write({"train.py": "import tensorflow\n"})
    revive("--prefix=first")
    (folder / "tfresolve.toml").unlink()
    shutil.rmtree("lockfiles")
    revive("--prefix=second", "train.py")
    assert len(world.downloads_of(r"tensorflow-.*\.whl|python-.*\.bz2")) == 2


def test_a_wheel_that_the_channel_may_replace_waits_for_the_end_of_the_solve(world, revive):
    world.wheel("torch", "2.1.0", "nowhere", tag=tag(THIS_PYTHON, HERE))
    write({"train.py": "import torch\n"})
    revive("--with", "torch==2.1.0", code=1)
    assert not world.downloads_of(r"torch-.*\.whl|python-.*\.bz2")
