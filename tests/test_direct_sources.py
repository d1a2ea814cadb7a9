import shutil
import subprocess
from pathlib import Path

import pytest
from world import archives

BACKEND = """
import pathlib, zipfile

def build_wheel(folder, *_):
    with zipfile.ZipFile(pathlib.Path(folder, "made-1.0-py3-none-any.whl"), "w") as wheel:
        wheel.write("made.py")
        metadata = "Name: made\\nVersion: 1.0\\nRequires-Dist: extra"
        wheel.writestr("made-1.0.dist-info/METADATA", metadata)
        wheel.writestr("made-1.0.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr("made-1.0.dist-info/RECORD", "")
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
COMPUTED = {
    "pyproject.toml": BUILD_SYSTEM,
    "backend.py": BACKEND,
    "made.py": "",
    "setup.py": "setup(install_requires=compute())",
}


def python(user, source):
    return user.run("--", "python", "-c", source).out.strip()


def test_tensorflows_address_means_its_release_and_python_and_is_not_fetched(world, user):
    for name in ("tensorflow", "tensorflow-gpu"):
        world.tensorflow("0.12.0", pythons=["3.5", "3.6"], name=name)
    address = f"{world.url}/storage/tensorflow_gpu-0.12.0%s-cp35-cp35m-win_amd64.whl"
    stack = user.lock(address % "", platform="win-64").stack
    assert (stack.distribution, stack.python) == ("tensorflow-gpu", "3.5.3")
    assert 'solves with "tensorflow-gpu==0.12.0"' in user.refusal(
        address % "rc0", platform="win-64"
    )
    assert not world.downloads_of("storage")


@pytest.mark.parametrize("words", [["my wheels/{}"], ["numpy", "--find-links", "my wheels"]])
def test_a_local_wheel_is_locked_by_relative_path_and_hash(
    world, user, installable, folder, monkeypatch, words
):
    world.wheel("numpy", "1.26.4")
    name, content = archives.wheel("numpy", "1.11.2+mkl")
    Path("my wheels").mkdir()
    Path("my wheels", name).write_bytes(content)
    installable(*(word.format(name) for word in words))
    assert folder.name not in next(folder.rglob("tfresolve.lock")).read_text(encoding="utf-8")
    monkeypatch.chdir(shutil.copytree(folder, folder.with_name("clone")))
    monkeypatch.setenv("TFRESOLVE_CACHE_DIR", str(folder.with_name("empty")))
    Path("my wheels", name).write_bytes(content + b"!")
    assert "doesn't match its hash" in user("install", code=3).err
    Path("my wheels", name).write_bytes(content)
    assert python(user, "import numpy; print(numpy.__version__)") == "1.11.2+mkl"


def test_an_address_is_recorded_without_its_login(world, user, installable):
    url = f"{world.url}/files/{world.wheel('lab', '1.0', 'six')}"
    lock = installable(url.replace("://", "://me:hunter2@"))
    assert [package.url for package in lock.pip if package.name == "lab"] == [url]
    assert "hunter2" not in repr(lock)


def test_a_branch_is_pinned_to_its_commit(user, installable, tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()

    def git(words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words.split()]
        return subprocess.run(
            command, cwd=repository, check=True, capture_output=True, text=True
        ).stdout

    (repository / "pyproject.toml").write_text(
        f'[project]\nname = "made"\nversion = "1.0"\n{BUILD_SYSTEM}'
    )
    (repository / "backend.py").write_text(BACKEND)
    (repository / "made.py").write_text("AGE = 1")
    for words in ("init -b main", "add .", "commit -m one"):
        git(words)
    lock = installable(f"git+{repository.as_uri()}@main")
    assert next(p.url for p in lock.pip if p.name == "made").endswith(git("rev-parse HEAD").strip())
    (repository / "made.py").write_text("AGE = 2")
    git("commit -am two")
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    assert python(user, "import made; print(made.AGE)") == "1"
    assert user.moves("add", "six") == {}
    assert 'requested-revision = "main"' in user("export", "--format", "pylock").out
    assert "can't hash a git commit" in user("export", "--format", "requirements").err
    assert user.moves("update", "made")["made"][1] == f"1.0 ({git('rev-parse HEAD')[:12]})"
    assert user.moves("remove", "made").keys() == {"made"}
    assert "no branch, tag or commit nope" in user.refusal(f"git+{repository.as_uri()}@nope")


def test_allow_build_is_named_and_then_works_for_an_sdist(world, user):
    world.tensorflow("2.10.1")
    world.wheel("extra", "1.0")
    world.sdist("made", "1.0", COMPUTED)
    assert "--allow-build" in user.refusal("made")
    assert "extra" in user.lock("made", "--allow-build").distributions


def test_allow_build_is_named_and_then_works_for_the_project(world, user):
    world.tensorflow("2.10.1")
    world.wheel("extra", "1.0")
    for name, text in {**COMPUTED, "requirements.txt": "-e .\n"}.items():
        Path(name).write_text(text)
    assert "--allow-build" in user.refusal(code=2)
    assert "extra" in user.lock("--allow-build").distributions
