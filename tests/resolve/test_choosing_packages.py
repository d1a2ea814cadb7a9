import subprocess

import pytest
from packaging.version import Version
from world.sources import tag

from tfresolve.knowledge import frameworks


@pytest.fixture(autouse=True)
def tensorflow(world):
    world.tensorflow("2.10.1")


def test_extras_bring_their_dependencies_and_no_others(world, user):
    world.wheel("web", "2.0", "socks>=2; extra == 'proxy'", "docs; extra == 'dev'")
    world.wheel("web", "1.0", "socks; extra == 'proxy'")
    world.wheel("socks", "1.0")
    assert user.lock("web").distributions["web"] == "2.0"
    versions = user.lock("web[Proxy]").distributions
    assert (versions["web"], versions["socks"], "docs" in versions) == ("1.0", "1.0", False)


def test_a_wheel_beats_a_newer_release_compiled_only_for_others(world, user):
    world.wheel("rpc", "1.0", tag=tag("3.10"))
    world.wheel("rpc", "2.0", tag=tag("3.12"))
    world.sdist("rpc", "2.0")
    assert user.lock("rpc").distributions["rpc"] == "1.0"


def test_a_plain_sdist_is_an_ordinary_candidate_and_its_tools_are_locked(world, user):
    world.wheel("colour", "1.0")
    world.sdist("colour", "1.1")
    lock = user.lock("colour")
    assert lock.distributions["colour"] == "1.1"
    assert [tool.name for tool in lock.build_tools] == ["setuptools", "wheel"]


def test_the_wheel_that_asks_least_of_glibc_is_taken(world, user):
    for platform in ("manylinux_2_34_x86_64", "manylinux_2_27_x86_64", "musllinux_1_1_x86_64"):
        world.wheel("fast", "2.0", tag=tag("3.10", platform))
    world.wheel("fast", "1.0", tag=tag("3.10", "manylinux1_x86_64"))
    assert user.lock("fast").machine.glibc == "2.27"
    assert user.lock("fast", "--glibc", "2.17").distributions["fast"] == "1.0"


def test_a_yanked_file_is_only_for_an_exact_pin(world, user):
    world.wheel("oops", "1.0")
    world.wheel("oops", "1.1", yanked=True)
    assert user.lock("oops").distributions["oops"] == "1.0"
    assert "yanked" in user.lock("oops==1.1").warnings[0]


def test_a_pre_release_is_taken_only_where_nothing_else_will_do(world, user):
    for version in ("1.0", "2.0rc1"):
        world.wheel("next", version)
    assert user.lock("next").distributions["next"] == "1.0"
    assert user.lock("next>1.5").distributions["next"] == "2.0rc1"


def test_requires_python_is_held_against_condas_patch_release(world, user):
    world.wheel("typed", "1.0")
    world.wheel("typed", "2.0", python=">=3.10.30")
    assert user.lock("typed").distributions["typed"] == "1.0"


def test_a_release_with_an_old_style_requirement_is_kept(world, user):
    world.wheel("frames", "0.11")
    world.wheel("frames", "0.24", "zones (>=2011k)", python=">=2.7.*")
    world.wheel("zones", "2024.1")
    assert user.lock("frames").distributions["frames"] == "0.24"


def test_a_bound_holds_back_what_the_metadata_allows(world, user):
    for version in ("1.26.4", "2.2.0"):
        world.wheel("numpy", version)
    assert user.lock("numpy").distributions["numpy"] == "1.26.4"
    assert '--override "numpy==2.2.0"' in user.refusal("numpy==2.2.0")
    forced = user.lock("numpy", "--override", "numpy==2.2.0")
    assert forced.distributions["numpy"] == "2.2.0"
    assert "_ARRAY_API" in forced.warnings[0]


@pytest.mark.parametrize(("flax", "orbax"), [("0.3.3", None), ("0.6.4", "0.1.7")])
def test_only_a_flax_that_uses_orbax_gets_it(world, user, flax, orbax):
    world.wheel("flax", "0.3.3")
    world.wheel("flax", "0.6.4", "orbax")
    for version in ("0.1.7", "0.1.9"):
        world.wheel("orbax", version)
    assert user.lock("--no-tensorflow", f"flax=={flax}").distributions.get("orbax") == orbax


def test_a_pin_beats_a_bound_that_costs_only_a_feature(world, user):
    world.tensorflow("2.3.0", "h5py", pythons=["3.8"])
    world.wheel("numpy", "1.18.5")
    for version in ("2.10.0", "3.1.0"):
        world.wheel("h5py", version)
    assert user.lock("tensorflow==2.3.0").distributions["h5py"] == "2.10.0"
    assert "has no attribute 'decode'" in user.lock("tensorflow==2.3.0", "h5py==3.1.0").warnings[0]


def test_an_old_compiled_package_keeps_a_numpy_that_it_runs_with(world, user):
    world.tensorflow("2.20.0", "numpy")
    world.wheel("pandas", "1.5.3", "numpy>=1.20")
    for version in ("1.26.4", "2.2.6"):
        world.wheel("numpy", version)
    assert user.lock().distributions["numpy"] == "2.2.6"
    assert user.lock("pandas==1.5.3").distributions["numpy"] == "1.26.4"


def test_an_override_beats_metadata(world, user):
    world.wheel("app", "1.0", "lib<2")
    world.wheel("lib", "2.0")
    lock = user.lock("app", "--override", "lib==2.0")
    assert lock.distributions["lib"] == "2.0"
    assert "pip refuses environment.yml" in lock.warnings[0]


def test_a_release_published_tomorrow_does_not_enter_a_fresh_lock(world, user):
    world.tensorflow("2.9.3", "wrapt>=1.11")
    proven = max(frameworks.default().proven_versions(Version("2.9.3"))["wrapt"])
    world.wheel("wrapt", str(proven))
    world.wheel("tqdm", "4.0")
    today = user.lock("tensorflow==2.9.3", "tqdm")
    world.wheel("wrapt", "99.0", files={"wrapt/__init__.py": "raise ImportError"})
    world.wheel("tqdm", "5.0")
    tomorrow = user.lock("tensorflow==2.9.3", "tqdm")
    assert today.distributions["wrapt"] == tomorrow.distributions["wrapt"] == str(proven)
    assert tomorrow.distributions["tqdm"] == "5.0"
    assert user.lock("tensorflow==2.9.3", "wrapt>50").distributions["wrapt"] == "99.0"


def test_companions_and_tensorflow_choose_each_other(world, user):
    world.tensorflow("2.9.3")
    world.tensorflow("2.16.2")
    for version in ("0.17.1", "0.18.0", "0.23.0"):
        world.wheel("tensorflow-addons", version)
    assert (
        user.lock("tensorflow==2.9.3", "tensorflow-addons").distributions["tensorflow-addons"]
        == "0.17.1"
    )
    assert user.lock("tensorflow-addons").stack.tensorflow == "2.10.1"
    assert user.lock("tensorflow-addons==0.17.1").stack.tensorflow == "2.9.3"


def test_two_pins_may_make_an_unproven_pair_but_not_a_broken_one(world, user):
    for version in ("0.16.0", "0.18.0", "0.25.0"):
        world.wheel("tensorflow-probability", version)
    lock = user.lock("tensorflow==2.10.1", "tensorflow-probability==0.16.0")
    assert "goes with tensorflow-probability>=0.18" in lock.warnings[0]
    assert "fails at import" in user.refusal("tensorflow==2.10.1", "tensorflow-probability==0.25.0")


def test_a_companion_may_pin_another_of_the_series_before(world, user):
    world.wheel("tf-agents", "0.14.0", "tensorflow-probability~=0.17.0")
    world.wheel("numpy", "1.23.5")
    for version in ("0.17.0", "0.18.0"):
        world.wheel("tensorflow-probability", version)
    for version in ("0.18.0", "0.23.0"):
        world.wheel("tensorflow-addons", version)
    versions = user.lock("tf-agents", "tensorflow-probability", "tensorflow-addons").distributions
    assert (versions["tensorflow-probability"], versions["tensorflow-addons"]) == (
        "0.17.0",
        "0.18.0",
    )


def test_as_of_takes_nothing_later_but_the_install_tools(world, user):
    world.tensorflow("2.8.0", date="2019-01-01")
    world.wheel("lib", "1.0", date="2019-05-01")
    world.wheel("lib", "2.0", date="2019-05-02")
    world.conda_python_package("tqdm", "4.1", timestamp=1_500_000_000_000)
    world.conda_python_package("tqdm", "4.9", timestamp=1_700_000_000_000)
    versions = user.lock("lib", "--conda", "tqdm", "--as-of", "2019-05-01").distributions
    assert [versions[n] for n in ("tensorflow", "lib", "tqdm", "pip")] == [
        "2.8.0",
        "1.0",
        "4.1",
        "20.3.4",
    ]


def test_as_of_says_so_where_the_index_has_no_upload_times(world, user):
    world.json = False
    assert "no upload times" in user.refusal("--as-of", "2019-05-01", code=2)


@pytest.mark.git
def test_an_old_file_gets_the_suggestion_of_its_own_date(world, user, folder, monkeypatch):
    world.wheel("lib", "1.0")
    world.wheel("lib", "2.0", date="2024-01-01")
    (folder / "requirements.txt").write_text("lib\n")
    assert "committed to git" in user.refusal("--as-of", "git", code=2)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-03-04T12:00:00Z")
    for words in ("init", "add .", "-c user.name=t -c user.email=t@example.org commit -m x"):
        subprocess.run(["git", *words.split()], check=True, capture_output=True)
    assert "--as-of git" in user("lock", "--platform", "linux-64").err
    lock = user.lock("--as-of", "git")
    assert (lock.request.as_of, lock.distributions["lib"]) == ("2021-03-04", "1.0")


def test_why_names_who_needs_a_package_and_what_holds_it(world, user):
    world.wheel("app", "1.0", "lib<2", "typed")
    world.wheel("lib", "1.0")
    world.wheel("lib", "2.0")
    world.wheel("typed", "1.0")
    world.wheel("typed", "2.0", python=">=3.12")
    user.lock("app")
    (lib,) = user("why", "LIB", "--json").json["packages"]
    assert lib["needed_by"] == lib["held_by"] == ["app 1.0 needs lib<2"]
    assert "the next release needs Python >=3.12" in user("why", "typed").out
    assert "you ask for app" in user("why", "app").out
    assert "did you mean typed" in user("why", "tiped", code=1).err
