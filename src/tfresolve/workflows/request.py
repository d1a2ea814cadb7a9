"""Make requests from typed specs and options, and from the files that they name."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.host import detect
from tfresolve.inputs.config import LockConfig, configs_of
from tfresolve.inputs.gather import Gathered, gather
from tfresolve.inputs.options import Keywords, from_keywords
from tfresolve.inputs.readers import direct, formats
from tfresolve.knowledge import frameworks
from tfresolve.model.machine import Hardware
from tfresolve.model.request import Request
from tfresolve.model.specs import Spec
from tfresolve.workflows.session import Session


def requests(
    session: Session, specs: Sequence[str], keywords: Keywords, this_machine: bool = False
) -> list[Gathered]:
    """Return the request of each lock that `tfresolve lock` would make with these arguments."""
    root = session.project
    typed = from_keywords(keywords, typed_specs(specs, root, root))
    if not specs and not typed.files and (default := formats.default_file(root)):
        session.progress.note(f"reading {default.path}")
        typed = replace(typed, files=(default.path.as_posix(),))
    if this_machine:
        needs_gpu = any(config.options.gpu for config in configs_of(typed, root))
        typed = replace(typed, hardware=_hardware_here(typed.hardware, needs_gpu))
    here = () if typed.platforms else (detect.platform_name(),)
    return [read_config(session, config, here) for config in configs_of(typed, root)]


def request_for_matrix(keywords: Keywords, this_machine: bool) -> Request:
    """Return a request with no packages, for this platform unless the keywords name others."""
    platforms = keywords.get("platforms") or [detect.platform_name()]
    options = from_keywords(keywords | {"platforms": platforms})
    here = _hardware_here(options.hardware, bool(options.gpu)) if this_machine else options.hardware
    return Request().with_options(options, hardware=here)


def typed_specs(lines: Sequence[str], typed_in: Path, root: Path) -> list[Spec]:
    """Sort typed specs, with paths that start at `root`. Refuse a file or a version among them."""
    for before, text in zip(["NAME", *lines], lines, strict=False):
        if re.fullmatch(r"[^@]*\.(txt|ya?ml|toml|cfg)|Pipfile|setup\.py", text):
            raise InputError(f"{text} looks like a file", hint=f"read it with -f {text}")
        if re.fullmatch(r"\d+(\.\d+)+", text):
            raise InputError(f"{text} looks like a version", hint=f'write "{before}=={text}"')
    return list(map(Spec, sorted({direct.portable(line, typed_in, root) for line in lines})))


def read_config(session: Session, config: LockConfig, platforms: tuple[str, ...]) -> Gathered:
    """Gather a configuration's request, and pass on its notes."""

    def build(folder: Path) -> Sequence[str]:
        from tfresolve.workflows.builder import Builder  # Seldom needed, and slow to import.

        sources = session.sources(session.network.settings(), Request())
        return Builder(sources, session.progress).requires_of(folder)

    gathered = gather(config, platforms, build if session.allow_build else None, os.environ)
    for note in gathered.notes:
        session.progress.note(note)
    return gathered


def _hardware_here(given: Hardware, needs_gpu: bool) -> Hardware:
    """Return `given`, with this machine's values wherever it sets no limit."""
    computer = detect.this_computer()
    has_gpu = computer.gpus or frameworks.default().facts_for(computer.platform).gpu_plugin
    if needs_gpu and not has_gpu and not given.compute_capability:
        raise InputError(
            "--this-machine finds no NVIDIA GPU here",
            details=[computer.driver_fault],
            hint="run it on the GPU machine, or describe that one with --gpu-model and --driver",
        )
    return given.with_defaults(computer.hardware)
