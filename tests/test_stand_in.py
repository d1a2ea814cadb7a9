"""`--compat-v1` locks a TensorFlow 2 for a request that is for TensorFlow 1."""

import tomllib

import pytest

V1_CODE = "import tensorflow as tf\ncell = tf.contrib.rnn.GRUCell(4)\ntf.Session()\n"
NEW_GPU = ["--gpu", "--gpu-model", "RTX 4090"]


@pytest.fixture(autouse=True)
def releases(world):
    for name in ("tensorflow", "tensorflow-gpu"):
        world.tensorflow("1.15.5", name=name, pythons=["2.7", "3.7"], date="2019-10-16")
    world.tensorflow("2.5.3", "numpy>=1.19", pythons=["3.7"], date="2021-05-13")
    platforms = ["linux-64", "osx-arm64"]
    world.tensorflow("2.15.1", "numpy>=1.23", platforms=platforms, date="2023-11-14")
    world.tensorflow("2.19.1", platforms=platforms, date="2025-03-12")
    for version, date in (
        ("1.16.0", "2019-01-14"),
        ("1.19.5", "2021-01-05"),
        ("1.26.4", "2023-02-05"),
    ):
        world.wheel("numpy", version, date=date)
    world.wheel("tf-slim", "1.1.0", date="2020-05-12")


def test_a_refusal_offers_it_and_the_lock_keeps_both_releases(user, folder):
    said = user.refusal("tensorflow==1.15.5", *NEW_GPU)
    assert said.index("this solves with --compat-v1") < said.index('solves with "tensorflow==2.')
    lock = user.lock("tensorflow==1.15.5", "--compat-v1", *NEW_GPU)
    assert (lock.request.pip[0].text, lock.stack.tensorflow) == ("tensorflow==1.15.5", "2.15.1")
    assert "tf-slim" in lock.distributions
    assert "it stands in for tensorflow==1.15.5" in user("why", "tensorflow").out
    assert "format = 2" in (folder / "lockfiles/gpu/linux-64/tfresolve.lock").read_text()
    user("check")


def test_a_companion_stays_in_the_lock_and_only_its_pin_gives_way(user, world):
    for version in ("0.6.0", "0.13.0"):
        world.wheel("tensorflow-addons", version)
    lock = user.lock("tensorflow<2", "numpy<1.20", "tensorflow-addons==0.6.0", "--compat-v1")
    assert lock.distributions["tensorflow-addons"] == "0.13.0"


def test_the_codes_other_libraries_choose_the_stand_in(user):
    assert user.lock("tensorflow<2", "numpy<1.20", "--compat-v1").stack.tensorflow == "2.5.3"


def test_pins_of_the_same_time_need_relax_and_the_hint_says_so(user):
    refusal = user.refusal("tensorflow==1.15.5", "numpy==1.16.0", *NEW_GPU)
    assert "this solves with --relax and with --compat-v1" in refusal


def test_a_library_for_version_1_and_a_pin_of_its_keras_give_way(user, world):
    world.wheel("agents", "1.0", "tensorflow<2")
    lock = user.lock("tensorflow==1.15.5", "keras==2.2.4", "agents", "--compat-v1")
    assert "agents" in lock.distributions
    assert [change.what for change in lock.request.changes] == ["keras==2.2.4"]


def test_only_the_dockerfile_carries_the_hook(user):
    user.lock("tensorflow==1.15.5", "--compat-v1")
    assert "-m zipfile -e hook.zip" in user("export", "--format", "dockerfile").out
    assert "can't carry the hook" in user("export", "--format", "requirements").err


@pytest.mark.parametrize(
    ("target", "release"),
    [([*NEW_GPU, "--platform", "linux-64"], "2.5.3"), (["--platform", "osx-arm64"], "2.15.1")],
)
def test_revive_chooses_it_unasked_and_says_so_first(user, folder, target, release):
    (folder / "train.py").write_text(V1_CODE)
    result = user("revive", *target, "--dry-run", "--json")
    assert result.json["locks"][0]["stack"]["tensorflow"] == release
    assert "The code is for TensorFlow 1.15, which can't run on" in result.err


def test_revive_records_the_codes_own_release(user, folder):
    (folder / "train.py").write_text(V1_CODE)
    user("revive", "--platform", "osx-arm64")
    request = tomllib.loads((folder / "tfresolve.toml").read_text())
    assert request["compat-v1"] is True
    assert "tensorflow==1.15.*" in request["dependencies"]


def test_revive_leaves_a_gpu_that_runs_version_1_alone(user, folder):
    (folder / "train.py").write_text(V1_CODE)
    target = ["--gpu", "--gpu-model", "RTX 2080", "--platform", "linux-64"]
    assert user("revive", *target, "--dry-run", "--json").json["locks"][0]["frameworks"] == {
        "tensorflow": "1.15.5"
    }


def test_python_2_code_rules_it_out_and_the_cpu_is_offered(user, folder):
    (folder / "train.py").write_text(f"{V1_CODE}print 'done'\n")
    error = user("revive", *NEW_GPU, "--platform", "linux-64", "--dry-run", code=1).err
    assert "--compat-v1 needs Python 3, and train.py:4 has" in error
    assert "use --cpu" in error


def test_apples_own_wheels_serve_before_tensorflow_had_any(user, world):
    world.tensorflow("2.9.2")
    world.tensorflow("2.9.2", name="tensorflow-macos", platforms=["osx-arm64"])
    world.wheel("tensorflow-metal", "0.5.1")
    lock = user.lock("tensorflow==2.9.2", "--gpu", platform="osx-arm64")
    assert (lock.stack.distribution, lock.distributions["tensorflow-metal"]) == (
        "tensorflow-macos",
        "0.5.1",
    )
