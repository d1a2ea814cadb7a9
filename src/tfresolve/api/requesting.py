"""From files and options to requests."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from tfresolve.errors import InputError
from tfresolve.host import detect
from tfresolve.host.network import USERS_OWN, Network
from tfresolve.inputs import options as checked
from tfresolve.inputs import reading
from tfresolve.inputs.gather import Gathered, gather
from tfresolve.inputs.job import Job, jobs_of
from tfresolve.inputs.options import Options
from tfresolve.knowledge import stacks
from tfresolve.model.request import Hardware
from tfresolve.progress import SILENT, Progress


def request(
    *specs: str,
    this_machine: bool = False,
    allow_build: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> Gathered:
    """Read what `tfresolve lock` would with these specs and options, in the working folder."""
    first, *others = requests(
        *specs,
        this_machine=this_machine,
        allow_build=allow_build,
        network=network,
        progress=progress,
        **options,
    )
    if others:
        names = ", ".join(gathered.request.name for gathered in (first, *others))
        raise InputError(f"pyproject.toml has several locks: {names}", hint="name one of them")
    return first


def requests(
    *specs: str,
    this_machine: bool = False,
    allow_build: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> list[Gathered]:
    """Like `request`, with one for each lock that `pyproject.toml` names."""
    typed = checked.flags(specs, options)
    if not specs and not typed.files and (default := reading.default_file()):
        progress.note(f"reading {default}")
        typed = replace(typed, files=(default.as_posix(),))
    if this_machine:
        gpu = any(job.flags.gpu for job in jobs_of(typed))
        typed = replace(typed, hardware=hardware_here(typed.hardware, gpu))
    here = () if typed.platforms else (detect.platform_name(),)
    return [gather_here(job, here, allow_build, network, progress) for job in jobs_of(typed)]


def gather_here(
    job: Job, platforms: tuple[str, ...], allow_build: bool, network: Network, progress: Progress
) -> Gathered:
    def build(folder: Path) -> Sequence[str]:
        from tfresolve.sources.gateway import Sources
        from tfresolve.workflows.builder import Builder  # Seldom needed, and slow to import.

        with Sources(network.settings()) as sources:
            return Builder(sources, progress).requires_of(folder)

    gathered = gather(job, platforms, build if allow_build else None, os.environ)
    for note in gathered.notes:
        progress.note(note)
    return gathered


def hardware_here(given: Hardware, needs_gpu: bool) -> Hardware:
    """This machine's, wherever `given` sets no limit."""
    computer = detect.this_computer()
    has_gpu = computer.cards or stacks.platform_facts(computer.platform).gpu_plugin
    if needs_gpu and not has_gpu and not given.compute_capability:
        raise InputError(
            "--this-machine finds no NVIDIA card here",
            details=[computer.driver_fault],
            hint="run it on the GPU machine, or describe that one with --gpu-model and --driver",
        )
    return given.over(computer.hardware)
