"""Say where a real machine falls short of what a lock needs."""

from collections.abc import Iterator
from dataclasses import replace

from tfresolve.knowledge import hardware
from tfresolve.lock.model import Lock
from tfresolve.model.machine import Computer, Gpu, Hardware


def shortfalls(lock: Lock, computer: Computer) -> list[str]:
    """Having no GPU at all is no shortfall, since people install on login nodes."""
    base = Hardware(driver=computer.driver, glibc=computer.glibc, avx=computer.avx)
    found = []
    for gpu in computer.gpus or [Gpu("", "")]:
        machine = replace(base, compute_capability=gpu.compute_capability)
        for misfit in hardware.misfits(lock.machine, machine):
            words = {
                "glibc": f"glibc {misfit.needed}, and this machine has {computer.glibc}",
                "avx": "a processor with AVX, which this one lacks",
                "driver": f"driver {misfit.needed}, and this machine has {computer.driver}",
                "capability": f"compute capability {misfit.needed}, and the {gpu.name} has "
                + gpu.compute_capability,
            }
            found.append(f"it needs {words[misfit.kind]}")
    if lock.machine.driver and computer.driver_fault:
        found.append(f"it needs NVIDIA's driver, which fails here: {computer.driver_fault}")
    return list(dict.fromkeys([*found, *(text for text, _ in _troubles(lock, computer))]))


def wrong_results(lock: Lock, computer: Computer) -> list[str]:
    """Return the shortfalls with which the framework would run, and give wrong numbers."""
    return list(dict.fromkeys(text for text, refuse in _troubles(lock, computer) if refuse))


def _troubles(lock: Lock, computer: Computer) -> Iterator[tuple[str, bool]]:
    stack, framework = lock.stack, lock.framework
    if not stack.cuda:
        return
    build = framework.cuda_build(lock.platform, stack.release)
    is_known = build and framework.knows(stack.release) and build.distribution == stack.distribution
    built_for = build.cuda if build and is_known else stack.cuda.version
    for gpu in computer.gpus:
        trouble = gpu.compute_capability and hardware.trouble(built_for, gpu.compute_capability)
        if trouble:
            yield f"with CUDA {built_for} on the {gpu.name}, {trouble.symptom}", trouble.refuse
