"""Where a machine falls short of what a lock needs."""

from collections.abc import Iterator

from packaging.version import Version

from tfresolve.knowledge import drivers, stacks
from tfresolve.lock.model import Lock
from tfresolve.model.machine import Computer


def shortfalls(lock: Lock, computer: Computer) -> list[str]:
    """Having no card at all is none: people install on login nodes."""
    needs, found = lock.machine, []
    if _is_below(computer.glibc, needs.glibc):
        found.append(f"it needs glibc {needs.glibc}, and this machine has {computer.glibc}")
    if needs.avx and not computer.avx:
        found.append("it needs a processor with AVX, which this one lacks")
    if needs.driver and computer.driver_fault:
        found.append(f"it needs NVIDIA's driver, which fails here: {computer.driver_fault}")
    if _is_below(computer.driver, needs.driver):
        found.append(f"it needs driver {needs.driver}, and this machine has {computer.driver}")
    found += [
        f"it needs compute capability {needs.compute_capability}, and the {card.name} has "
        f"{card.compute_capability}"
        for card in computer.cards
        if _is_below(card.compute_capability, needs.compute_capability)
    ]
    return list(dict.fromkeys([*found, *(text for text, _ in _troubles(lock, computer))]))


def wrong_results(lock: Lock, computer: Computer) -> list[str]:
    """The shortfalls with which TensorFlow would run, and give wrong numbers."""
    return list(dict.fromkeys(text for text, refuse in _troubles(lock, computer) if refuse))


def _troubles(lock: Lock, computer: Computer) -> Iterator[tuple[str, bool]]:
    cuda, release = lock.stack.cuda, Version(lock.stack.tensorflow)
    if not cuda:
        return
    build = stacks.series_of(release).cuda_build(lock.platform, release)
    own_row = build and stacks.is_known(release) and build.distribution == lock.stack.distribution
    built_for = build.cuda if build and own_row else cuda.version
    for card in computer.cards:
        trouble = card.compute_capability and drivers.trouble(built_for, card.compute_capability)
        if trouble:
            yield f"with CUDA {built_for} on the {card.name}, {trouble.symptom}", trouble.refuse


def _is_below(found: str, needed: str) -> bool:
    return bool(found and needed) and Version(found) < Version(needed)
