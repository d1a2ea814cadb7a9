"""Compare what two tfresolve executables do, against the real index and channel.

    compare_releases.py OLD NEW            run every scenario
    compare_releases.py OLD NEW -k WORD    run those with WORD in their name

Each scenario runs with OLD and then with NEW, in the same emptied scratch folder. After every
command, the two must agree on the exit code, the JSON or export that was printed, and the bytes of
each tfresolve.lock, environment.yml and conda-lock.yml. Standard error and the summaries for
people are prose, which may change: their differences are shown apart, and don't fail the run.

It exits with 1 on any other difference, and also if OLD doesn't exit as a scenario expects, since
two programs that both can't reach the network agree without proving anything.

Both use one cache: TFRESOLVE_CACHE_DIR if that is set, or else a temporary one. A release that is
published between the two runs of a scenario shows as a difference; run that one again with -k.
"""

import argparse
import difflib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

LOCK_FILES = ("tfresolve.lock", "environment.yml", "conda-lock.yml")
EXPORT_FORMATS = ("conda-lock", "environment", "explicit", "requirements", "pylock", "dockerfile")
COMMANDS_WITHOUT_NETWORK = ("check", "why", "doctor")
TIME_LIMIT = 600
"""In seconds, for one command."""


@dataclass(frozen=True)
class Step:
    """One command, with the files that are written before it runs."""

    command: str
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    exit_code: int = 0
    folder: str = "."
    prose: bool = False
    """Whether to ask for the summary for people in place of the JSON."""

    @property
    def arguments(self) -> list[str]:
        words = shlex.split(self.command)
        if words[0] not in COMMANDS_WITHOUT_NETWORK:
            words.append("--no-config")
        return words if self.prose or words[0] == "export" else [*words, "--json"]


@dataclass(frozen=True)
class Outcome:
    """What a command did. Both mappings lead from the name of an output to its bytes."""

    exit_code: int
    exact: Mapping[str, bytes]
    prose: Mapping[str, bytes]


def lock(
    words: str,
    files: Mapping[str, str | bytes] | None = None,
    *,
    platform: str = "linux-64",
    exit_code: int = 0,
) -> Step:
    """Return a `lock` step. It always names a platform, so that any machine does the same work."""
    return Step(f"lock {words} --platform {platform}", files or {}, exit_code)


ENVIRONMENT_YML = """\
name: segmentation
channels: [conda-forge]
dependencies:
  - python=3.8
  - cudatoolkit=11.0
  - tensorflow-gpu=2.4
  - tqdm
  - colorama  # [win]
  - pip:
      - imageio==2.9.0
variables:
  TF_CPP_MIN_LOG_LEVEL: "2"
"""
WINDOWS_EXPORT = """\
name: audio
channels:
  - conda-forge
dependencies:
  - python=3.9.7=h7840368_3_cpython
  - vc=14.2=hb210afc_5
  - wincertstore=0.2=py39hcbf5309_1008
  - pip:
    - pywin32==302
    - tensorflow==2.7.0
prefix: C:\\Miniconda3\\envs\\audio
"""
CONDA_LIST = """\
# platform: linux-64
numpy=1.18.5=pypi_0
python=3.7.10=hffdb5ce_100_cpython
tensorflow=2.2.0=pypi_0
"""
TFRESOLVE_TABLES = """\
[project]
name = "study"
version = "1.0"
dependencies = ["tqdm"]

[tool.tfresolve]
platforms = ["linux-64"]

[tool.tfresolve.locks.paper]
dependencies = ["tensorflow==1.15.5"]
gpu = true

[tool.tfresolve.locks.laptop]
dependencies = ["tensorflow==2.15.1"]
platforms = ["osx-arm64"]
"""
POETRY_TABLE = '[tool.poetry.dependencies]\npython = "~3.10"\ntensorflow = "~2.11"\nclick = "^8"\n'
PIPFILE = '[packages]\ntensorflow = "==2.8.4"\ntoml = "*"\n\n[requires]\npython_version = "3.9"\n'
SETUP_PY = 'from setuptools import setup\n\nsetup(install_requires=["tensorflow>=2.9,<2.10"])\n'
SESSION_CODE = "import tensorflow as tf\n\nwith tf.Session():\n    tf.contrib.rnn.LSTMCell(8)\n"
FREEZE = "tensorflow==2.11.0\r\ntensorflow-intel==2.11.0\r\npkg-resources==0.0.0\r\n"
NESTED_REQUIREMENTS = {
    "deps/gpu.txt": "-r common.txt\n-c upper.txt\ncolorama ; os_name == 'nt'\n",
    "deps/common.txt": "tensorflow==2.10.1  # the paper's\nclick\n",
    "deps/upper.txt": "click<8.1\n",
}
CONFLICTING_PINS = {"requirements.txt": "tensorflow==2.8.4\nkeras==2.4.3\nclick==8.0.4\n"}
TF_2_10 = "tensorflow==2.10.1"

SCENARIOS: dict[str, Sequence[Step]] = {
    "platform linux-64, newest for the GPU": [lock("--gpu"), Step("why numpy")],
    "platform linux-aarch64": [lock("tensorflow==2.15.1 --cpu", platform="linux-aarch64")],
    "platform osx-64": [lock("tensorflow==2.13.1", platform="osx-64")],
    "platform osx-arm64, with Metal": [lock("tensorflow==2.15.1 --gpu", platform="osx-arm64")],
    "platform win-64, GPU": [Step("lock --gpu --platform win-64", prose=True)],
    "platforms together": [lock("tensorflow<2.17 --platform win-64 --platform osx-arm64")],
    "typed Python 2.7": [lock("tensorflow==1.12.0 keras --python 2.7")],
    "typed conda packages": [lock(f"{TF_2_10} --conda scipy --name science")],
    "typed companion": [lock("tensorflow==2.8.4 tensorflow-probability")],
    "typed sdist": [lock(f"{TF_2_10} docopt==0.6.2"), Step("export --format dockerfile")],
    "file requirements.txt with includes and constraints": [
        lock("-f deps/gpu.txt --gpu", NESTED_REQUIREMENTS, platform="win-64"),
        Step("check", {"deps/upper.txt": "click<8\n"}, exit_code=1),
    ],
    "file pip freeze in UTF-16": [lock("", {"requirements.txt": FREEZE.encode("utf-16")})],
    "file environment.yml": [lock("--platform win-64", {"environment.yml": ENVIRONMENT_YML})],
    "file conda env export": [lock("-f audio.yml", {"audio.yml": WINDOWS_EXPORT})],
    "file conda list": [lock("-f packages.txt", {"packages.txt": CONDA_LIST})],
    "file pyproject.toml with named locks": [
        Step("lock", {"pyproject.toml": TFRESOLVE_TABLES}),
        Step("check"),
    ],
    "file pyproject.toml of Poetry": [lock("", {"pyproject.toml": POETRY_TABLE})],
    "file Pipfile": [lock("", {"Pipfile": PIPFILE})],
    "file setup.py": [lock("", {"setup.py": SETUP_PY})],
    "file with code that dates TensorFlow": [
        lock("", {"requirements.txt": "tensorflow\n", "net/rnn.py": SESSION_CODE})
    ],
    "option --relax": [lock("", CONFLICTING_PINS, exit_code=1), lock("--relax")],
    "option --override": [lock(f"{TF_2_10} --override protobuf==3.20.3")],
    "option --as-of": [lock("tensorflow scipy --as-of 2020-03-01")],
    "option --jupyter": [lock(f"{TF_2_10} --jupyter")],
    "option --cuda": [lock("--cuda 9.0")],
    "option --cuda-from": [
        lock(f"{TF_2_10} --cuda-from {supplier} --name {supplier}")
        for supplier in ("pip", "system")
    ],
    "option --gpu-model": [lock("--gpu --gpu-model 'Tesla K80'")],
    "option --driver": [lock("--gpu --driver 418.87")],
    "option --glibc": [lock("tensorflow==2.15.1 --glibc 2.17")],
    "option --no-avx": [lock("--cpu --no-avx")],
    "edit: relock, add, remove, update": [
        lock(f"{TF_2_10} click==8.0.4"),
        lock(f"{TF_2_10} click"),
        Step("add tqdm --conda pyyaml"),
        Step("why click"),
        Step("remove tqdm"),
        Step("update click --dry-run"),
        Step("update"),
        Step("check"),
        Step("remove flask", exit_code=2),
        Step("why flask", exit_code=1),
    ],
    "edit from another folder": [
        Step(
            "lock -f ../requirements.txt --output ../lockfiles --platform linux-64",
            {"requirements.txt": f"{TF_2_10}\n", "docs/index.md": ""},
            folder="docs",
        ),
        Step("check ../lockfiles", {"requirements.txt": f"{TF_2_10}\ntoml\n"}, 1, folder="docs"),
        Step("update --lock ../lockfiles/cpu", folder="docs"),
        Step("add click", exit_code=2),
    ],
    "export in every format": [
        lock("tensorflow==1.15.5 --gpu"),
        *(Step(f"export --format {name}") for name in EXPORT_FORMATS),
    ],
    "matrix": [
        Step("matrix --gpu --platform win-64"),
        Step("matrix --python 3.7 --platform osx-64"),
        Step("matrix --cuda 3.0 --platform linux-64", exit_code=1),
    ],
    "refusal: pins conflict": [lock("tensorflow==2.5.3 numpy==1.23.5", exit_code=1)],
    "refusal: known upper bound": [lock(f"{TF_2_10} numpy==2.0.2", exit_code=1)],
    "refusal: no such release": [lock("tensorflow==1.16.0", exit_code=1)],
    "refusal: no wheel for the Python": [lock("tensorflow==1.15.5 --python 3.9", exit_code=1)],
    "refusal: no wheel for the platform": [
        lock("tensorflow==1.15.5", platform="osx-arm64", exit_code=1)
    ],
    "refusal: no GPU build": [lock("tensorflow==2.15.1 --gpu", platform="win-64", exit_code=1)],
    "refusal: wrong CUDA": [lock("tensorflow==2.3.4 --cuda 11.8", exit_code=1)],
    "refusal: GPU too new": [lock("tensorflow==1.14.0 --gpu --gpu-model A100", exit_code=1)],
    "refusal: driver too old": [lock("tensorflow==2.15.1 --gpu --driver 390.48", exit_code=1)],
    "refusal: needs AVX": [lock(f"{TF_2_10} --no-avx", exit_code=1)],
    "refusal: date too early": [lock(f"{TF_2_10} --as-of 2020-01-01", exit_code=1)],
    "refusal: not in the cache": [lock(f"{TF_2_10} never-fetched --offline", exit_code=3)],
    "refusal: bad options": [
        lock("", platform="windows", exit_code=2),
        lock("--gpu-model 'RTX 99'", exit_code=2),
        lock("--cpu --cuda 11.2", exit_code=2),
        lock("requirements.txt", exit_code=2),
    ],
    "refusal: bad files": [
        lock("-f missing.txt", exit_code=2),
        lock("", {"requirements.txt": "tensorflow\nscipy=<1.5\n"}, exit_code=2),
        lock("", {"environment.yml": "dependencies: [python\n"}, exit_code=2),
        Step("check", {"lockfiles/cpu/linux-64/tfresolve.lock": "format = 99\n"}, exit_code=2),
        Step("check", {"lockfiles/cpu/linux-64/tfresolve.lock": "format = 1\n"}, exit_code=2),
    ],
}


def run_step(executable: str, step: Step, project: Path, cache: Path) -> Outcome:
    for name, content in step.files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content.encode() if isinstance(content, str) else content)
    environment = {**os.environ, "TFRESOLVE_CACHE_DIR": str(cache)}
    environment.pop("PYTHONPATH", None)  # It could make both executables run the same code.
    done = subprocess.run(
        [executable, *step.arguments],
        cwd=project / step.folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=TIME_LIMIT,
    )
    exact = {"exit code": b"%d\n" % done.returncode}
    prose = {"stderr": done.stderr}
    (prose if step.prose else exact)["stdout"] = done.stdout
    for path in (path for name in LOCK_FILES for path in project.rglob(name)):
        exact[path.relative_to(project).as_posix()] = path.read_bytes()
    return Outcome(done.returncode, exact, prose)


def run_scenario(executable: str, steps: Sequence[Step], scratch: Path) -> list[Outcome]:
    """Return each step's outcome. The folder is always the same, as messages may name it."""
    project = scratch / "project"
    cache = Path(os.environ.get("TFRESOLVE_CACHE_DIR") or scratch / "cache").absolute()
    (project / ".git").mkdir(parents=True)  # It marks how far relative paths may reach.
    try:
        return [run_step(executable, step, project, cache) for step in steps]
    finally:
        shutil.rmtree(project)


def diffs(old: Mapping[str, bytes], new: Mapping[str, bytes], title: str) -> Iterator[str]:
    """Yield a unified diff for each output that differs, or that only one side has."""
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            before, after = (
                side.get(name, b"").decode(errors="backslashreplace").replace("\r", "\\r")
                for side in (old, new)
            )
            lines = difflib.unified_diff(
                before.split("\n"), after.split("\n"), "OLD", "NEW", n=2, lineterm=""
            )
            yield "\n".join([f"== {title}: {name}", *lines])


def compare(old: str, new: str, names: Sequence[str], scratch: Path) -> bool:
    """Run the scenarios and print the report. Return whether the two executables agree."""
    differences: list[str] = []
    prose: list[str] = []
    unexpected: list[str] = []
    for name in names:
        steps, count = SCENARIOS[name], len(differences)
        outcomes = [run_scenario(executable, steps, scratch) for executable in (old, new)]
        for step, before, after in zip(steps, *outcomes, strict=True):
            title = f"{name}: tfresolve {shlex.join(step.arguments)}"
            differences += diffs(before.exact, after.exact, title)
            prose += diffs(before.prose, after.prose, title)
            if before.exit_code != step.exit_code:
                said = before.prose["stderr"].decode(errors="backslashreplace")
                unexpected.append(f"== {title}: {before.exit_code}, not {step.exit_code}\n{said}")
        print(f"{'same' if len(differences) == count else 'DIFFERS':<8}{name}", flush=True)
    sections = {
        "Differences in prose": prose,
        "Unexpected exit codes of OLD": unexpected,
        "Differences": differences,
    }
    for heading, entries in sections.items():
        if entries:
            print(f"\n{heading}", *entries, sep="\n\n")
    print(f"\nScenarios: {len(names)}\nCommands: {sum(len(SCENARIOS[name]) for name in names)}")
    for heading, entries in sections.items():
        print(f"{heading}: {len(entries)}")
    return not differences and not unexpected


def executable(text: str) -> str:
    """Return the absolute path of a program, since the scenarios run in another folder."""
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} isn't an executable")
    return str(Path(found).absolute())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", metavar="OLD", type=executable)
    parser.add_argument("new", metavar="NEW", type=executable)
    parser.add_argument("-k", metavar="WORD", default="", help="run the scenarios named with WORD")
    options = parser.parse_args()
    names = [name for name in SCENARIOS if options.k.lower() in name.lower()]
    if not names:
        parser.error(f"no scenario has {options.k!r} in its name")
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare(options.old, options.new, names, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
