"""A lock at a glance, for a person and for a program."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfresolve.cli.console import columns
from tfresolve.knowledge import suppliers
from tfresolve.lock.folder import folder_of
from tfresolve.lock.model import Lock, Machine


def lines(lock: Lock, root: Path) -> Iterator[str]:
    counts = f"{len(lock.conda)} conda and {len(lock.pip)} pip packages"
    device = "GPU" if lock.stack.gpu else "CPU"
    yield f"Locked {folder_of(lock, root).as_posix()} for the {device}: {counts}"
    yield from columns(((d.subject, d.choice, d.supplier, d.reason) for d in lock.decisions), "  ")
    if needs := list(_needs(lock.machine)):
        yield f"The machine must have {', '.join(needs)}."
    cuda = lock.stack.cuda
    if cuda and cuda.supplier == "system":
        yield f"CUDA {cuda.version} and cuDNN {cuda.cudnn} aren't locked. Install them by hand:"
        rows = [
            ("libraries", " ".join(cuda.libraries)),
            ("toolkit", suppliers.archive_page("cuda")),
            ("cuDNN", suppliers.archive_page("cudnn")),
        ]
        yield from columns(rows, "  ")
        if "defaults" not in lock.request.channels:
            yield (
                "Or add `--channel conda-forge --channel defaults` to look for them in Anaconda's "
                "channels, under Anaconda's terms."
            )


def changes(locks: Iterable[Lock]) -> Iterator[str]:
    """One line for each reason."""
    grouped: dict[str, list[str]] = {}
    for change in dict.fromkeys(change for lock in locks for change in lock.request.changes):
        grouped.setdefault(change.reason, []).append(change.what)
    if grouped:
        yield "Changes to the input:"
    yield from (f"  {reason}: {', '.join(whats)}" for reason, whats in grouped.items())


def _needs(machine: Machine) -> Iterator[str]:
    if machine.driver:
        yield f"NVIDIA driver {machine.driver}+"
    if machine.compute_capability:
        yield f"compute capability {machine.compute_capability}+"
    if machine.glibc:
        yield f"glibc {machine.glibc}+"
    if machine.macos:
        yield f"macOS {machine.macos}+"
    if machine.avx:
        yield "a processor with AVX"


def document(lock: Lock, root: Path) -> dict[str, Any]:
    return {
        "name": lock.name,
        "platform": lock.platform,
        "path": folder_of(lock, root).as_posix(),
        "stack": asdict(lock.stack),
        "machine": asdict(lock.machine),
        "decisions": [asdict(decision) for decision in lock.decisions],
        "changes": [asdict(change) for change in lock.request.changes],
        "warnings": lock.warnings,
        "packages": [
            {"name": package.name, "version": package.version, "manager": manager}
            for manager, packages in (("conda", lock.conda), ("pip", lock.pip))
            for package in packages
        ],
    }
