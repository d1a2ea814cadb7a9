"""Command lines for the user to copy."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfresolve.api.project import root_of
from tfresolve.errors import InputError
from tfresolve.inputs.text import relative
from tfresolve.knowledge import gpus
from tfresolve.lock.folder import DEFAULT_ROOT
from tfresolve.lock.model import Lock
from tfresolve.model.request import Request


def lock_command(lock: Lock, folder: Path) -> str:
    """What makes it again, with every version that still fits."""
    root, flags = root_of(lock, folder), lock.input.flags if lock.input else lock.request
    home = folder.resolve().parent
    # A file may name another lock by now.
    flags = replace(flags, name=home.name) if flags.files or home.name != lock.name else flags
    words = ["tfresolve", "lock", *_arguments(flags)]
    if home.parent != root / DEFAULT_ROOT:
        words += ["--output", _shortest(home.parent, root)]
    line = shell_line(words)
    return f"`{line}`" if root == Path.cwd().resolve() else f"`{line}` in {_shortest(root, Path())}"


def shell_line(words: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(
        w if re.fullmatch(r"[\w=./:\\+-]+", w) else '"' + w.replace('"', '\\"') + '"' for w in words
    )


def _shortest(path: Path, start: Path) -> str:
    try:
        return min(relative(path, start), os.fspath(path), key=len)
    except InputError:  # It is on another drive.
        return os.fspath(path)


def _arguments(flags: Request) -> Iterator[str]:
    hardware = flags.hardware
    is_known_card = gpus.find(hardware.gpu_model) == (
        hardware.gpu_model,
        hardware.compute_capability,
    )
    yield from (spec.text for spec in flags.pip if not spec.origin)
    repeated = {
        "-f": flags.files,
        "--conda": [spec.text for spec in flags.conda if not spec.origin],
        "--platform": flags.platforms,
        "--override": flags.overrides,
        "--channel": flags.channels,
        "--extra-index-url": flags.extra_indexes,
        "--find-links": flags.find_links,
    }
    single = {
        "--name": flags.name,
        "--python": flags.python,
        "--cuda": flags.cuda,
        "--cudnn": flags.cudnn,
        "--cuda-from": flags.cuda_from.replace("auto", ""),
        "--driver": hardware.driver,
        "--gpu-model": hardware.gpu_model if is_known_card else "",
        "--compute-capability": "" if is_known_card else hardware.compute_capability,
        "--glibc": hardware.glibc,
        "--as-of": flags.as_of,
    }
    switches = {
        "--gpu": flags.gpu,
        "--cpu": flags.gpu is False,
        "--no-avx": not hardware.avx,
        "--relax": flags.relax,
        "--jupyter": flags.jupyter,
    }
    for option, values in (repeated | {o: [v] for o, v in single.items() if v}).items():
        yield from (word for value in values for word in (option, value))
    yield from (option for option, is_on in switches.items() if is_on)
