"""Why a package is in a lock, and why at that version. Read from the lock alone."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfresolve.errors import NoSolution
from tfresolve.knowledge import names, stacks, tools
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage, Package
from tfresolve.model.request import Spec
from tfresolve.model.versions import spelled


@dataclass(frozen=True)
class Reasons:
    name: str
    version: str
    manager: str
    needed_by: tuple[str, ...]
    held_by: tuple[str, ...]
    """What rules out the next version; empty if there was none."""


def packages_called(name: str, lock: Lock) -> list[Package]:
    """Two where conda and pip each have a package of that name."""
    cuda = lock.stack.cuda
    if cuda and (version := {"cuda": cuda.version, "cudnn": cuda.cudnn}.get(name.lower())):
        gpu_packages = (p for p in lock.packages if p.name in lock.stack.gpu_packages)
        name = next((p.name for p in gpu_packages if p.version == version), name)
    return [p for p in lock.packages if canonicalize_name(name) in _aliases(p, lock)]


def spelling_hint(name: str, locks: Iterable[Lock]) -> str:
    """For a name that none of them has."""
    known = {package.name for lock in locks for package in lock.packages}
    nearest = difflib.get_close_matches(name.lower(), sorted(known))
    return f"did you mean {' or '.join(nearest)}?" if nearest else "check its name and --lock"


def reasons_for(name: str, lock: Lock) -> list[Reasons]:
    found = packages_called(name, lock)
    if not found:
        raise NoSolution(f"{name} is not in {lock.label}", hint=spelling_hint(name, [lock]))
    return [
        Reasons(
            package.name,
            package.version,
            package.manager,
            tuple(dict.fromkeys(_needed_by(package, lock))),
            tuple(_held_by(package, lock)),
        )
        for package in found
    ]


def _pip_names(package: Package, lock: Lock) -> set[str]:
    if isinstance(package, CondaPackage):
        return set(package.distributions)
    if package.name != lock.stack.distribution:
        return {package.name}
    return set(stacks.names().all) - {other.name for other in lock.pip} | {package.name}


def _aliases(package: Package, lock: Lock) -> set[str]:
    return {canonicalize_name(package.name), *_pip_names(package, lock)}


def _needed_by(package: Package, lock: Lock) -> Iterator[str]:
    pip_names = _pip_names(package, lock)
    conda_name = package.name if isinstance(package, CondaPackage) else None
    yield from map(_asked, _specs_for(conda_name, pip_names, lock))
    yield from _roles(package, lock)
    for parent in lock.pip:
        for need in lock.requirements_of(parent):
            if canonicalize_name(need.name) in pip_names:
                yield f"{parent.name} {parent.version} needs {need.name}{spelled(need.specifier)}"
    for conda_parent in lock.conda:
        for text in conda_parent.depends:
            if matchspec.parse(text).name == conda_name:
                yield f"{conda_parent.name} {conda_parent.version} needs {text}"


def _roles(package: Package, lock: Lock) -> Iterator[str]:
    if package.name in (lock.stack.distribution, "python"):
        yield "it is part of the stack"
    if package.name in lock.stack.gpu_packages:
        yield "the GPU needs it"
    if lock.request.jupyter and package.name in (tool.name for tool in tools.jupyter_tools()):
        yield "--jupyter needs it"
    if package.name in tools.install_tools():
        yield "every environment has it, to install with"


def _specs_for(conda_name: str | None, pip_names: set[str], lock: Lock) -> Iterator[Spec]:
    for spec in lock.asked.pip:
        if canonicalize_name(Requirement(spec.text).name) in pip_names:
            yield spec
    for spec in lock.asked.conda:
        name = matchspec.parse(spec.text).name
        if name == conda_name or (names.requested_pypi_name(name) or name) in pip_names:
            yield spec


def _held_by(package: Package, lock: Lock) -> Iterator[str]:
    yield from package.held_by
    subject = {lock.stack.distribution: "TensorFlow", "python": "Python"}.get(package.name)
    if cuda := lock.stack.cuda:
        gpu_part = package.name in lock.stack.gpu_packages
        parts = {cuda.version: "CUDA", cuda.cudnn: "cuDNN"} if gpu_part else {}
        subject = subject or parts.get(package.version)
    yield from (decision.reason for decision in lock.decisions if decision.subject == subject)
    if isinstance(package, CondaPackage) and not subject and not package.held_by:
        yield "when it was chosen, it was the newest in its channel that fitted the rest"


def _asked(spec: Spec) -> str:
    return f"you ask for {spec.text}" + (f" ({spec.origin})" if spec.origin else "")
