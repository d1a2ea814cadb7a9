"""A bundle's script and an image's commands give what `install` gives, with no tfresolve."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard
from world import archives
from world.archives import PLACEHOLDER, Link
from world.repository import Repository
from world.sources import HERE, THIS_PYTHON

from install.test_install import BACKEND, PYPROJECT
from tfresolve.payload.standalone import scripts

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="tests/real tries cmd, under Wine")

TOOLS = ("sh", "tar", "gzip", "dirname", "mktemp", "rm", "mkdir")
SCRIPT = f"bundle/install-cpu-{HERE}.sh"
TASKS = """
[tasks]
prepare = "mkdir -p out"
train = { cmd = "python ../train.py", cwd = "out", depends-on = ["prepare"], env = { A = "a b" } }
fail = "python -V && exit 7"
"""
TRAIN = """
import os, sys, helper, made, mine
print([made.BY, *sys.argv[1:], *map(os.getenv, ["A", "MODE", "DATA"])])
"""
TRAINED = """['1.0', 'one two', 'a b', "it's $5 {{ x }}", '%s/share']\n"""
SETUP = """
from setuptools import setup
setup(name="mine", version="1", entry_points={"console_scripts": ["mine = mine:main"]})
"""


@pytest.fixture
def offline(world, folder, tmp_path):
    """Runs a command above the project, with an empty home, no index, and no Python on PATH."""
    (tools := tmp_path / "tools").mkdir()
    for name in TOOLS:
        (tools / name).symlink_to(shutil.which(name))

    def run(*command, code=0):
        world.requests.clear()
        variables = {"PATH": str(tools), "HOME": str(tmp_path / "empty")}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        assert not world.requests and not (tmp_path / "empty").exists()
        return done.stderr if code else done.stdout

    return run


@pytest.fixture
def paper(world, installable):
    """A project with something of each kind that `install` sets up."""
    world.wheel("toolkit", "1.0")
    world.sdist("made", "1.0", {"pyproject.toml": PYPROJECT, "backend.py": BACKEND})
    scripts = {"tool-1.0.data/scripts/old": "#!python\nprint('old')"}
    files = {"tool.py": "def main(): print('tool')", **scripts}
    world.wheel("tool", "1.0", files=files, scripts="tool = tool:main")
    files = {
        "etc/conda/activate.d/data.sh": f"export DATA={PLACEHOLDER}/share",
        "bin/data": f"#!{PLACEHOLDER}/bin/python\nprint('{PLACEHOLDER}')",
        "bin/link": Link("data"),
    }
    world.conda("data", "1.0", subdirs=[HERE], files=files)
    world.conda("gxx", "11.4.0", subdirs=[HERE])
    world.conda_python_package("tqdm", "1.0")
    own = {"mine.py": "def main(): print('mine')", "lib/helper.py": "", "setup.py": SETUP}
    environment = """
    dependencies: [data, gxx, tqdm, {pip: [made, tool, "-e ."]}]
    variables: {MODE: "it's $5 {{ x }}"}
    """
    own |= {"environment.yml": environment, "tfresolve.toml": TASKS, "train.py": TRAIN}
    for name, text in own.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    return installable("-f", "environment.yml", "--python-path", "lib", "--compat-v1")


def sums_of(bundle):
    lines = (bundle / "SHA256SUMS").read_text().splitlines()
    return {name: digest for digest, name in (line.split("  ") for line in lines)}


def hashes_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(f.relative_to(folder)): hashlib.sha256(f.read_bytes()).hexdigest() for f in files}


@pytest.fixture(autouse=True)
def stand_in(world):
    for name, version in (("tf-slim", "1.1.0"), ("tf-keras", "2.15.1")):
        world.wheel(name, version)


def test_the_script_gives_what_install_gives(paper, user, offline, folder, tmp_path):
    user("install", "--prefix", "../installed")
    user("fetch", "--all", "--to", "../bundle")
    assert str(tmp_path) not in (tmp_path / "bundle/README.md").read_text()
    folder.rename(tmp_path / "paper-main")
    shutil.rmtree(tmp_path / "cache")
    prefix = tmp_path / "my env é (1)"
    offline(SCRIPT, prefix)

    assert offline(prefix / "task", "train", "one two") == TRAINED % prefix
    assert "exit 7" in offline(prefix / "task", "fail", code=7)
    said = offline(prefix / "run", "sh", "-c", "tool; old; mine; link; echo $CXX").splitlines()
    assert said == ["tool", "old", "mine", str(prefix), "g++" if "linux" in HERE else ""]
    ours, theirs = hashes_in(prefix), hashes_in(tmp_path / "installed")
    names_prefix = re.compile(r"bin/|conda-meta/(?!state)|data\.sh|\.dist-info/|__editable__")
    assert any(name.endswith("compat_v1.pth") for name in theirs)
    assert {k: v for k, v in theirs.items() if not names_prefix.search(k)}.items() <= ours.items()

    offline(SCRIPT, prefix)  # It is there already, and stays.
    assert "is there already" in offline(SCRIPT, "installed", code=1)
    (tmp_path / "paper-main").rename(tmp_path / "tools/elsewhere")
    assert "isn't beside the bundle" in offline(SCRIPT, "other", code=1)


def test_one_folder_holds_all_locks_and_each_file_once(world, user, installable, tmp_path):
    world.tensorflow("2.10.1", "six", platforms=["linux-64", "win-64"])
    world.sdist("colour", "1.0")
    Path("tfresolve.toml").write_text(TASKS)
    user.lock("tensorflow==2.10.1", "--name", "a")
    user.lock("tensorflow==2.10.1", "colour", "--name", "b", platform="win-64")
    user("fetch", "a", "--to", "../one by one")
    user("fetch", "b", "--to", "../one by one")
    assert len(user("fetch", "--all", "--to", "../bundle", "--json").json["scripts"]) == 2
    for bundle in (tmp_path / "bundle", tmp_path / "one by one"):
        sums, found = sums_of(bundle), hashes_in(bundle)
        assert found.keys() - sums.keys() == {"SHA256SUMS"} and sums.items() <= found.items()
        assert len(set(sums.values())) == len(sums)
        assert len([name for name in sums if name.endswith("python-3.10.22-0.tar.bz2")]) == 2
        text = (bundle / "README.md").read_text()
        assert "- `env/task train` runs `python ../train.py` in `out` with `A=a b`, after" in text
        assert "`env\\task fail`" in text and "built in advance: colour 1.0." in text
        assert "has no compiler" in text


def test_a_damaged_file_stops_the_script_before_any_change(user, installable, offline, tmp_path):
    installable()
    user("fetch", "--to", "../bundle")
    for pattern in ("six-*", "python-*", "bootstrap-*", "cpu/*/installer.zip"):
        (file,) = (tmp_path / "bundle").glob(pattern)
        file.write_bytes(file.read_bytes()[:-9] + b"x" * 9)
        assert file.name in (said := offline(SCRIPT, "env", code=1)) and "Traceback" not in said
        file.unlink()
        assert file.name in offline(SCRIPT, "env", code=1)
        assert not (tmp_path / "env").exists()
        user("fetch", "--to", "../bundle")
    offline(SCRIPT, "env")


def test_an_sdist_that_fails_here_is_built_there(world, user, installable, offline, tmp_path):
    world.wheel("toolkit", "1.0")
    needs_file = f"open({str(tmp_path / 'compiler')!r})\n" + BACKEND.replace("made", "hard")
    world.sdist("hard", "1.0", {"pyproject.toml": PYPROJECT, "backend.py": needs_file})
    world.sdist("made", "1.0", {"pyproject.toml": PYPROJECT, "backend.py": BACKEND})
    installable("hard", "made")
    assert "building hard failed" in user("fetch", "--to", "../bundle").err
    assert [wheel.name[:4] for wheel in tmp_path.glob("bundle/built/*/*")] == ["made"]
    assert "built in advance: hard 1.0." in (tmp_path / "bundle/README.md").read_text()
    assert "compiler'" in offline(SCRIPT, "env", code=1)
    assert not (tmp_path / "env").exists()
    (tmp_path / "compiler").touch()
    offline(SCRIPT, "env")
    assert offline("env/run", "python", "-c", "import hard, made; print(hard.BY)") == "1.0\n"


@pytest.mark.skipif("linux" not in HERE, reason="needs glibc")
def test_a_wheel_for_a_newer_glibc_is_built_again(world, user, installable, offline, tmp_path):
    world.wheel("toolkit", "1.0")
    binary = 'wheel.writestr("made.so", "\\x7fELF\\0GLIBC_2.99\\0" + sys.executable)\n        '
    backend = BACKEND.replace('wheel.writestr("made.py"', binary + 'wheel.writestr("made.py"')
    world.sdist("made", "1.0", {"pyproject.toml": PYPROJECT, "backend.py": backend})
    site = installable("made").target.site_packages
    user("fetch", "--to", "../bundle")
    assert "made was built for glibc 2.99" in (tmp_path / "bundle/README.md").read_text()
    offline(SCRIPT, "env")
    assert (tmp_path / "env" / site / "made.so").read_text().endswith("/env/bin/python")


def test_a_conda_file_is_repacked_if_there_is_no_zstandard(world, user, installable, offline):
    world.conda("new", "1.0", subdirs=[HERE])
    record = world.records[HERE].pop("new-1.0-0.tar.bz2")
    parts = {"info": {"info/index.json": json.dumps(record)}, "pkg": {"bin/new": "echo new"}}
    members = {
        f"{k}-new-1.0-0.tar.zst": zstandard.compress(archives.tarred(v)) for k, v in parts.items()
    }
    content = archives.zipped(members)
    world.archives[f"{HERE}/new-1.0-0.conda"] = content
    hashes = {name: hashlib.new(name, content).hexdigest() for name in ("md5", "sha256")}
    world.records[HERE]["new-1.0-0.conda"] = record | hashes
    installable("--conda", "new")
    assert "second copy of each .conda file" in user("fetch", "--to", "../bundle").err
    offline(SCRIPT, "env")
    assert offline("env/run", "new") == "new\n"


@pytest.mark.skipif(HERE != "linux-64", reason="CUDA on Linux")
def test_a_bare_python_finds_cuda(world, user, installable, offline, tmp_path):
    world.tensorflow("2.10.1", pythons=[THIS_PYTHON], platforms=[HERE])
    world.conda("cudatoolkit", "11.2.2", files={"lib/libdevice.10.bc": "bytes"})
    world.conda("cudnn", "8.1.0")
    installable("tensorflow==2.10.1", "--gpu", "--cuda-from", "conda")
    user("fetch", "--to", "../bundle")
    offline(SCRIPT.replace("cpu", "gpu"), "env")
    show = "import os, tensorflow; print(os.environ['XLA_FLAGS'])"
    assert f'cuda_data_dir="{tmp_path}/env"' in offline("env/bin/python", "-c", show)
    assert (tmp_path / "env/nvvm/libdevice/libdevice.10.bc").is_file()


def test_the_users_readme_stays(user, installable):
    installable()
    Path("README.md").write_text("mine")
    assert "README.bundle.md" in user("fetch", "--to", ".").out
    assert Path("README.md").read_text() == "mine"


def test_activating_in_cmd_leaves_no_note_of_the_code_page_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "WINDOWS", True)
    plan = {"set_by_image": [], "task_runner": "run_task.py", "path": []}
    scripts.write_activation(str(tmp_path / "größe"), plan)
    lines = (tmp_path / "größe/activate.bat").read_text(encoding="utf-8").splitlines()
    assert lines[-2:] == ["@chcp %TFRESOLVE_CP% >nul", "@set TFRESOLVE_CP="]


# In place of micromamba, which tests/real runs: it has the bundle's linker do the same work.
MICROMAMBA = f"""#!{sys.executable}
import sys, urllib.request
from tfresolve.payload.standalone.conda_packages import link
for url in open(sys.argv[6]).read().split()[1:] if sys.argv[1] == "create" else ():
    record = dict(name=url[-9:], version=0, build=0, noarch="python")
    site = "lib/python%d.%d/site-packages" % sys.version_info[:2]
    link(urllib.request.urlretrieve(url)[0], record, sys.argv[4], site)
"""


def commands_of(text, form):
    """What the image's builder would give to a shell, without what reaches outside the folder."""
    if form == "apptainer":
        sections = text.partition("\n%runscript")[0].split("\n%post\n")[1:]
        assert max(map(len, sections)) < 2**16
        post = "\n".join(sections)
        return re.sub(r"(?m)^(PREFIX=|cd /|apt-get|rm -rf /var).*", "", post)
    lines = re.findall(r"(?m)^(RUN|ENV) (?!apt-get)(.*)", text.replace("\\\n", ""))
    assert max(len(line) for _, line in lines) < 2**17
    return "\n".join(f"({line})" if word == "RUN" else f"export {line}" for word, line in lines)


@pytest.mark.skipif("linux" not in HERE, reason="images are for Linux")
@pytest.mark.parametrize("form", ["dockerfile", "apptainer"])
def test_an_image_gets_the_project_and_its_tasks(form, paper, world, user, tmp_path):
    local = world.wheel("local", "1.0")
    Path("lib", local).write_bytes(world.uploads.pop(local).content)
    words = ["-f", "environment.yml", "--python-path=lib", "--compat-v1", f"./lib/{local}"]
    if shutil.which("git"):
        made = BACKEND.replace("made", "cloned")
        named = PYPROJECT.replace("[project]", '[project]\nname = "cloned"\nversion = "1.0"')
        repository = Repository(tmp_path / "cloned")
        repository.commit({"a/pyproject.toml": named, "a/backend.py": made})
        words.append(f"cloned @ {repository.url}#subdirectory=a")
    user.lock(*words, platform=HERE)
    world.json = form == "apptainer"
    world.requests.clear()
    exported = user("export", "--format", form)
    assert not world.requests and "leaves out" not in exported.err

    (tmp_path / "micromamba").write_text(MICROMAMBA)
    (tmp_path / "micromamba").chmod(0o755)
    script = tmp_path / "build.sh"
    task = '"$PREFIX/run" task train "one two"'
    imports = f'"$PREFIX/run" python -c "import local{", cloned" * len(words[5:])}"'
    script.write_text("\n".join([commands_of(exported.out, form), task, imports]))
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PREFIX": str(tmp_path / "env")}
    done = subprocess.run(["sh", "-e", script], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, TRAINED % (tmp_path / "env")), done.stderr

    world.wheel("tool", "1.0", files={"tool.py": "something else"})
    done = subprocess.run(["sh", "-e", script], env=variables, capture_output=True, text=True)
    assert "tool-1.0-py2.py3-none-any.whl doesn't match its hash" in done.stderr


@pytest.mark.skipif("linux" not in HERE, reason="compilers are locked for Linux")
def test_other_formats_say_what_they_lack_of_the_compilers(paper, user):
    assert "carry the variables that set up the" in user("export", "--format", "explicit").err
    assert "carry the locked compilers" in user("export", "--format", "requirements").err
    assert "compilers" not in user("export", "--format", "apptainer").err
