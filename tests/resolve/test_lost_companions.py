"""A pin on a JAX whose jaxlib no index has, and pins that have wheels for older Pythons only."""

import pytest
from revive.test_revive import write
from world.sources import tag

PINS = ("tensorflow>=2.6.1", "opencv-python==4.5.3.56")


@pytest.fixture(autouse=True)
def packages(world):
    for version, pythons in {"2.6.5": ["3.9"], "2.15.1": ["3.9"], "2.19.1": ["3.12"]}.items():
        world.tensorflow(version, pythons=pythons, date="2023-06-01")
    world.wheel("opencv-python", "4.5.3.56", tag=tag("3.9"))
    world.sdist("opencv-python", "4.5.3.56", {"setup.py": "setup(install_requires=compute())"})
    for name, version in (("jax", "0.2.20"), ("jax", "0.4.26"), ("jaxlib", "0.4.26")):
        world.wheel(name, version)
    world.wheel("numpy", "1.19.5")
    world.wheel("scipy", "1.7.0")
    world.wheel("old-model", "1.0", "jax<0.3")


@pytest.mark.parametrize("spec", ["jax==0.2.20", "old-model"])
def test_an_old_jax_does_not_cost_tensorflow_its_lock(user, spec):
    lock = user.lock(*PINS, spec)
    assert (lock.stack.python, lock.distributions["jax"]) == ("3.9.23", "0.2.20")
    assert "jaxlib" not in lock.distributions
    assert "jax 0.2.20 can't be imported, since no index has its jaxlib" in str(lock.warnings)


def test_it_gets_its_jaxlib_where_an_index_has_one(world, user):
    world.wheel("jaxlib", "0.1.71")
    lock = user.lock(*PINS, "jax==0.2.20")
    assert lock.distributions["jaxlib"] == "0.1.71"
    assert "can't be imported" not in str(lock.warnings)


def test_alone_it_is_refused(user):
    assert "jaxlib" in user.refusal("jax==0.2.20", "--no-tensorflow")


def test_relax_and_revive_take_a_jax_that_imports(user):
    assert user.lock(*PINS, "jax==0.2.20", "--relax").distributions["jaxlib"] == "0.4.26"
    write({"a.py": "import tensorflow, jax", "requirements.txt": "jax==0.2.20\ntensorflow==2.15.1"})
    options = ("--cpu", "--platform", "linux-64", "--dry-run", "--json", "--name", "revived")
    report = user("revive", *options).json
    assert {d["subject"]: d["choice"] for d in report["decisions"]}["JAX"] == "0.4.26"
    assert "no index has an older jaxlib" in str(report["notes"])


def test_a_refusal_is_about_a_python_for_which_the_pins_have_wheels(world, user):
    world.wheel("plots", "1.0", "gone==1.0")
    error = user.refusal(*PINS, "plots")
    assert "plots 1.0 needs gone==1.0" in error
    assert "opencv-python" not in error


@pytest.mark.parametrize("more", [[], ["jaxlib<0.2"]])
def test_it_goes_back_in_its_series_to_a_jaxlib_that_the_channel_has(world, user, more):
    world.wheel("jax", "0.2.13")
    world.conda("jaxlib", "0.1.65", "python 3.9.*", build="py39_0")
    lock = user.lock(*PINS, "jax<0.3", *more)
    assert (lock.distributions["jax"], lock.distributions["jaxlib"]) == ("0.2.13", "0.1.65")


@pytest.mark.parametrize("more", [[], ["jaxlib<0.2"]])
def test_it_gets_the_channels_jaxlib_after_a_newer_tensorflow_has_failed(world, user, more):
    world.wheel("jax", "0.2.13")
    world.conda("jaxlib", "0.1.65", "python 3.9.*", build="py39_0")
    world.wheel("old-layers", "1.0", "tensorflow<2.7")
    lock = user.lock(*PINS, "old-layers", "jax==0.2.13", *more)
    assert (lock.stack.tensorflow, lock.distributions.get("jaxlib")) == ("2.6.5", "0.1.65")
