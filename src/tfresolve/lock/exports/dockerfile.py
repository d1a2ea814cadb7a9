"""A Dockerfile that needs no tfresolve: micromamba installs conda's half, and pip the other."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from tfresolve.errors import InputError
from tfresolve.knowledge import tools
from tfresolve.lock.exports import environment, explicit, requirements
from tfresolve.lock.model import MAY_COMPILE, Lock, UrlOf
from tfresolve.model.packages import PipPackage

_START = """\
# {label}: TensorFlow {tensorflow} on Python {python}, by tfresolve.
# docker build --platform {docker_platform} .
# BASE may be any image of Debian's family that has micromamba.
ARG BASE=mambaorg/micromamba:2
FROM $BASE
ARG PREFIX=/opt/env
ARG PIP_INDEX_URL
USER root
WORKDIR /work"""


def render(lock: Lock, url_of: UrlOf) -> str:
    if not lock.target.platform.linux:
        raise InputError(
            f"a Dockerfile needs a lock for Linux, and this one is for {lock.platform}",
            hint="lock with --platform linux-64",
        )
    start = _START.format(
        label=lock.label,
        tensorflow=lock.stack.tensorflow,
        python=lock.stack.python,
        docker_platform="linux/amd64" if lock.target.platform.x86 else "linux/arm64",
    )
    variables = (f'ENV {name}="{value}"' for name, value in _variables(lock).items())
    blocks = [start, *_system(lock), _conda(lock, url_of), *_pip(lock), "\n".join(variables)]
    return "\n\n".join(blocks) + "\n"


def caveats(lock: Lock) -> Iterator[str]:
    cuda = lock.stack.cuda
    if cuda and cuda.supplier == "system":
        yield (
            f"CUDA {cuda.version} and cuDNN {cuda.cudnn} aren't locked; build with "
            "--build-arg BASE=IMAGE, for an image that has them and micromamba"
        )


def _system(lock: Lock) -> Iterator[str]:
    packages = ["build-essential"] * any(warning.endswith(MAY_COMPILE) for warning in lock.warnings)
    packages += ["git"] * any(package.url.startswith("git+") for package in lock.pip)
    if packages:
        install = f"apt-get install --yes --no-install-recommends {' '.join(packages)}"
        yield _run("apt-get update", install, "rm -rf /var/lib/apt/lists/*")


def _conda(lock: Lock, url_of: UrlOf) -> str:
    commands = [
        _write(explicit.lines(lock, url_of, md5=False), "conda.txt"),
        'micromamba create --yes --prefix "$PREFIX" --file conda.txt',
        "micromamba clean --yes --all",
        "rm conda.txt",
    ]
    if any(package.name == "cudatoolkit" for package in lock.conda):
        # It keeps libdevice among the libraries, where XLA doesn't look.
        commands.append('mkdir -p "$PREFIX/nvvm/libdevice"')
        commands.append('cp "$PREFIX"/lib/libdevice*.bc "$PREFIX/nvvm/libdevice"')
    return _run(*commands)


def _pip(lock: Lock) -> Iterator[str]:
    local = [package.path for package in lock.pip if package.path]
    for path in (*local, *(place for place in lock.request.find_links if "://" not in place)):
        if path.startswith("../"):
            raise InputError(
                f"{path} lies outside the project, where Docker can't reach it",
                hint="move it into the project, and lock again",
            )
        yield f"COPY {json.dumps([_escaped(path)] * 2, ensure_ascii=False)}"
    if not any(package.name == "pip" for package in lock.conda):
        yield _run('"$PREFIX/bin/python" -m ensurepip')
    # conda's pip may be too old for the wheels, and a file with a commit in it can have no hashes.
    first = [package for package in lock.pip if package.name in tools.install_tools()]
    commits = [package for package in lock.pip if not package.sha256]
    rest = [package for package in lock.pip if package not in (*first, *commits)]
    yield from (_pip_install(lock, group) for group in (first, rest, commits) if group)


def _pip_install(lock: Lock, packages: Sequence[PipPackage]) -> str:
    hashes = " --require-hashes" if packages[0].sha256 else ""
    return _run(
        _write(requirements.lines(lock, packages), "pip.txt"),
        f'"$PREFIX/bin/python" -m pip install --no-cache-dir --no-deps{hashes} -r pip.txt',
        "rm pip.txt",
    )


def _variables(lock: Lock) -> dict[str, str]:
    """The image's entry point activates ENV_NAME; PATH serves where that is bypassed."""
    own = {name: _escaped(value) for name, value in lock.request.environment_variables.items()}
    variables = {"ENV_NAME": "$PREFIX", "PATH": "$PREFIX/bin:$PATH"}
    if lock.stack.cuda:
        variables |= {
            "NVIDIA_VISIBLE_DEVICES": "all",
            "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        }
    if folders := [f"$PREFIX/{folder}" for folder in environment.library_folders(lock)]:
        has_nvcc = any(package.name.startswith("nvidia-cuda-nvcc") for package in lock.pip)
        nvcc = f"$PREFIX/{lock.target.site_packages}/nvidia/cuda_nvcc" if has_nvcc else "$PREFIX"
        variables["XLA_FLAGS"] = (
            f"--xla_gpu_cuda_data_dir={nvcc} {own.pop('XLA_FLAGS', '')}".strip()
        )
        # Kubernetes mounts the driver there.
        folders += filter(None, ["/usr/local/nvidia/lib64", own.pop("LD_LIBRARY_PATH", "")])
        variables["LD_LIBRARY_PATH"] = ":".join(folders)
    return variables | own


def _run(*commands: str) -> str:
    return "RUN " + " \\\n && ".join(commands)


def _write(lines: Iterable[str], name: str) -> str:
    """Not a here-document, which only BuildKit reads."""
    quoted = (shlex.quote(_one_line(line)) for line in lines)
    return " \\\n    ".join(["printf '%s\\n'", *quoted, f"> {name}"])


def _escaped(text: str) -> str:
    return re.sub(r'[\\"$]', r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    if re.search(r"[\r\n]", text):
        raise InputError(
            f"a Dockerfile can't hold the line break in {text!r}", hint="remove it, and lock again"
        )
    return text
