"""Whatever happens to an environment, `verify` notices it and `install` repairs it."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from world import archives
from world.sources import HERE

from tfresolve import api
from tfresolve.install import differences
from tfresolve.knowledge import compat_v1
from tfresolve.progress import Progress

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links and run bits")

ENV = Path("env")


@pytest.fixture
def lock(world, user, installable):
    """An installed lock with each kind of file."""
    files = {"tool/__init__.py": "def main(): print('ran')", "tool/data/words.txt": "one two"}
    world.wheel("tool", "1.0", files=files, scripts="tool = tool:main")
    world.conda_python_package("tqdm", "4.0")
    where = {"bin/where": f"#!{archives.PLACEHOLDER}/bin/python\nprint('here')\n"}
    world.conda("where", "1.0", subdirs=[HERE], files=where)
    Path("environment.yml").write_text(
        "dependencies: [tqdm, where, {pip: [tool]}]\nvariables: {SEED: '1'}\n"
    )
    lock = installable("-f", "environment.yml")
    user("install", "--prefix", "env")
    return lock


@pytest.fixture
def site(lock):
    return ENV / lock.target.site_packages


def faults(user, place="env"):
    """What the install step says, if it fails."""
    (report,) = user("verify", "--prefix", place, "--json", code=1).json["locks"]
    step = report["steps"][0]
    return [step["detail"], *step["output"]] if step["status"] == "failed" else []


def contents():
    """Bytecode and records hold times and paths, so only their presence is compared."""
    return {
        path: None
        if path.is_dir() or path.suffix == ".pyc" or path.parent.name == "conda-meta"
        else (path.is_symlink(), path.read_bytes(), path.stat().st_mode)
        for path in ENV.rglob("*")
    }


def as_released():
    """Release 0.1 wrote only the platform and the lock's fingerprint."""
    stamp = ENV / "conda-meta/tfresolve"
    stamp.write_text(" ".join(stamp.read_text().split()[:2]) + "\n")
    (ENV / "conda-meta/tfresolve-files").unlink()


def delete(file, _):
    file.unlink()


def cut(file, chance):
    size = file.stat().st_size
    os.truncate(file, chance.randrange(size) if size else 1)


def edit_and_keep_the_time(file, chance):
    before, content = file.stat(), bytearray(file.read_bytes() or b" ")
    content[chance.randrange(len(content))] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def flip_the_run_bit(file, _):
    file.chmod(file.stat().st_mode ^ 0o111)


def replace_by_a_link(file, chance):
    elsewhere = Path(f"copy-{chance.random()}").resolve()
    file.rename(elsewhere)
    file.symlink_to(chance.choice([elsewhere, "nowhere"]))


def replace_by_a_folder(file, _):
    file.unlink()
    file.mkdir()


def add_a_stray_beside(file, chance):
    file.with_name(chance.choice(["stray.py", "stray.pth", "stray.pyc", "stray.so"])).touch()


DAMAGES = [
    delete,
    cut,
    edit_and_keep_the_time,
    flip_the_run_bit,
    replace_by_a_link,
    replace_by_a_folder,
    add_a_stray_beside,
]


def test_any_damage_to_any_file_is_noticed_and_then_repaired(user, lock):
    """DAMAGE_SEED chooses other pairs of a file and a damage."""
    chance = random.Random(int(os.environ.get("DAMAGE_SEED", "0")))
    sound = contents()
    files = sorted(path for path in sound if path.is_file())
    chance.shuffle(files)
    for number, file in enumerate(files):
        damage = DAMAGES[number % len(DAMAGES)]
        damage(file, chance)
        assert faults(user), (damage, file)
        user("install", "--prefix", "env")
        assert contents() == sound, (damage, file)
        assert not differences.find(ENV.resolve(), lock), (damage, file)
    assert not faults(user)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_moved_environment_fails_verify_and_run_mends_it(user, lock, folder, is_old):
    if is_old:
        as_released()
    ENV.rename("moved")
    assert f"was made at {folder / 'env'}" in faults(user, "moved")[0]
    assert user.run("--prefix", "moved", "--", "tool").out == "ran\n"
    assert subprocess.check_output("moved/bin/where") == b"here\n"
    assert not faults(user, "moved")


def test_run_never_falls_back_on_the_machines_program(user, lock, folder):
    for target in ("nowhere", sys.executable):
        (ENV / "bin/python").unlink()
        (ENV / "bin/python").symlink_to(target)
        said = user.run("--prefix", "env", "--", "python", "-c", "import tool; tool.main()")
        assert said.out == "ran\n"
        assert not (ENV / "bin/python").is_symlink()
    (ENV / "bin/tool").chmod(0o644)
    assert user.run("--prefix", "env", "--", "tool").out == "ran\n"


def test_an_environment_of_the_first_release_verifies_and_is_kept(world, user, site):
    as_released()
    shutil.rmtree(os.environ["TFRESOLVE_CACHE_DIR"])
    world.requests.clear()
    assert not faults(user)
    assert "up to date" in user("install", "--prefix", "env").out
    assert not world.requests
    os.truncate(next(site.glob("six/__pycache__/*.pyc")), 20)
    assert "of six is missing or changed" in faults(user)[0]


def test_damage_to_an_environment_of_the_first_release_is_found_too(user, site):
    sound = contents()
    as_released()
    shutil.rmtree(site / "six")
    (site / "six-1.16.0.dist-info/RECORD").write_text("")
    (ENV / "bin/tool").chmod(0o644)
    (site / "stray.pth").touch()
    assert [line.split()[0] for line in faults(user)] == [
        "six",
        "bin/tool",
        (site / "stray.pth").relative_to(ENV).as_posix(),
    ]
    user("install", "--prefix", "env")
    assert contents() == sound


def test_stray_code_is_set_aside_and_data_is_left_alone(user, site, tmp_path):
    (site / "mine.py").write_text("my work")
    data = [site / "tool/data/pong.bin", ENV / "notebooks/train.py"]
    for file in data:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    assert "mine.py, which no package installed" in user("install", "--prefix", "env").err
    assert next(tmp_path.glob("cache/strays/**/mine.py")).read_text() == "my work"
    assert all(file.exists() for file in data)
    assert not faults(user)


def test_a_package_replaced_by_a_link_is_repaired_without_harm_to_its_target(user, site):
    checkout = (site / "six").rename("checkout").resolve()
    (site / "six").symlink_to(checkout)
    (checkout / "__init__.py").unlink()
    (checkout / "__init__.py").write_text("my work")
    assert faults(user)
    user("install", "--prefix", "env")
    assert (checkout / "__init__.py").read_text() == "my work"
    assert not faults(user)


def test_bytecode_that_python_writes_is_no_damage(user, site):
    os.utime(site / "six/__init__.py", (0, 0))
    for options in (["-E"], ["-E", "-O"]):
        subprocess.run([ENV / "bin/python", *options, "-c", "import six"], check=True)
    assert len(list(site.glob("six/__pycache__/*"))) == 2
    assert not faults(user)


def test_an_interrupted_update_leaves_nothing_once_the_lock_is_reverted(world, user, lock):
    class Impatient(Progress):
        def brief_stage(self, text):
            if text.startswith("installing zebra"):
                raise KeyboardInterrupt

    sound = contents()
    world.wheel("frames", "1.0", files={"frames/io.py": "", "frames-1.0.data/data/share/x": ""})
    world.wheel("zebra", "1.0")
    user.lock("frames", "zebra", platform=HERE)
    network = api.Network(index_url=world.index_url, conda_mirror=world.channel_url, no_config=True)
    with pytest.raises(KeyboardInterrupt):
        api.install(prefix="env", network=network, progress=Impatient())
    shutil.rmtree(next(ENV.rglob("frames-1.0.dist-info")))  # As if it had been killed sooner.
    user.lock("-f", "environment.yml", platform=HERE)
    user("install", "--prefix", "env")
    assert contents() == sound


@pytest.mark.parametrize("damage", [cut, edit_and_keep_the_time, flip_the_run_bit])
def test_damage_in_one_environment_never_reaches_a_new_one(user, lock, site, damage):
    files = [path for name in ("six", "tqdm") for path in (site / name).rglob("*.py*")]
    for file in files:
        damage(file, random.Random(0))
    user("install", "--prefix", "new")
    assert not any(file.samefile("new" / file.relative_to(ENV)) for file in files)
    assert not differences.find(Path("new").resolve(), lock)


def test_the_hook_for_tensorflow_1_comes_and_goes_with_the_flag(
    world, user, lock, site, monkeypatch
):
    without = contents()
    world.wheel("tf-slim", "1.1.0")
    user.lock("-f", "environment.yml", "--compat-v1", platform=HERE)
    user("install", "--prefix", "env")
    (site / f"{compat_v1.PACKAGE}.pth").unlink()
    assert "of tfresolve is missing or changed" in faults(user)[0]
    user("install", "--prefix", "env")
    files = compat_v1.files("tfresolve add keras --edit")
    assert {name: (site / name).read_bytes() for name in files} == files
    monkeypatch.setattr(compat_v1, "files", lambda command: {"next_release.py": b""})
    assert not faults(user)
    assert (site / "next_release.py").exists()
    assert not (site / compat_v1.PACKAGE).exists()
    user.lock("-f", "environment.yml", platform=HERE)
    user("install", "--prefix", "env")
    assert contents() == without
