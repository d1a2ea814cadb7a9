"""Check that a lock is consistent. It shares no logic with the solver, so as to catch its bugs."""

from collections import Counter
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from tfresolve.errors import InputError
from tfresolve.knowledge import aliases, cleanup, names, suppliers, tools
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage
from tfresolve.model.specs import PipSpec
from tfresolve.parsers import lenient


def faults(lock: Lock) -> list[str]:
    """Return every inconsistency, in words."""
    checks = (
        _one_of_each,
        _stack,
        _conda_closure,
        _pip_closure,
        _request,
        _flags,
        _conda_request,
        _files,
        _cuda,
    )
    return [fault for check in checks for fault in check(lock)]


def require_consistent(lock: Lock) -> None:
    """Raise an InputError if a lock that was read from disk contradicts itself."""
    if found := faults(lock):
        raise InputError(
            f"the lock {lock.label} contradicts itself",
            details=found[:10],
            hint="restore it from version control, or lock again",
        )


def _one_of_each(lock: Lock) -> Iterator[str]:
    for group in (lock.conda, lock.pip):
        counts = Counter(package.name for package in group)
        yield from (f"{name} is locked twice" for name, count in counts.items() if count > 1)
    from_pip = {package.name for package in lock.pip}
    for package in lock.conda:
        for name in from_pip & package.distributions.keys():
            # conda's old install tools may stay beside PyPI's, for stock installers to start from.
            if name not in tools.install_tools():
                yield f"{name} comes from both conda and pip"
    for family in dict.fromkeys(map(aliases.variants_of, from_pip)):
        if len(rivals := [name for name in family if name in lock.distributions]) > 1:
            yield f"{' and '.join(rivals)} write the same module"


def _stack(lock: Lock) -> Iterator[str]:
    stack = lock.stack
    if lock.distributions.get(stack.distribution) != stack.tensorflow:
        yield f"{stack.distribution} {stack.tensorflow} is not among the packages"
    if not any((p.name, p.version) == ("python", stack.python) for p in lock.conda):
        yield f"python {stack.python} is not among the packages"
    own = [p for p in lock.pip if p.name == stack.distribution]
    behind_shim = {canonicalize_name(r.name) for p in own for r in lock.requirements_of(p)}
    for name in sorted(lock.distributions.keys() - behind_shim - {stack.distribution}):
        if name in lock.framework.distributions:
            yield f"{name} is a second {lock.framework.title}"


def _conda_closure(lock: Lock) -> Iterator[str]:
    locked = {package.name: package for package in lock.conda}
    for package in lock.conda:
        if package.subdir not in (lock.platform, "noarch"):
            yield f"{package.name} is built for {package.subdir}"
        for text in (*package.depends, *package.constrains):
            yield from _conda_need(package, text, locked, lock)


def _conda_need(
    package: CondaPackage, text: str, locked: dict[str, CondaPackage], lock: Lock
) -> Iterator[str]:
    try:
        spec = matchspec.parse(text)
    except ValueError:
        yield f"{package.name} has the unreadable dependency {text!r}"
        return
    if spec.name in locked:
        if not matchspec.matches(text, locked[spec.name]):
            yield f"{package.name} needs {text}, but {locked[spec.name].version} is locked"
    elif text in package.depends and not spec.conditional:
        virtual = spec.name.startswith("__")
        if not virtual and spec.name not in lock.framework.conda_names:
            yield f"{package.name} needs {text}, which isn't locked"


def _pip_closure(lock: Lock) -> Iterator[str]:
    for package in lock.pip:
        for requirement in lock.requirements_of(package):
            yield from _pip_need(package.name, requirement, lock)


def _request(lock: Lock) -> Iterator[str]:
    for spec in (*lock.asked.pip, *lock.asked.constraints):
        requirement, name = spec.requirement, spec.name
        # Another supplier may stand in for NVIDIA's wheels, and `python` is conda's.
        optional = spec not in lock.asked.pip or suppliers.is_nvidia_wheel(name) or name == "python"
        optional = optional or cleanup.is_obsolete(name, lock.target)
        if lock.target.holds(requirement.marker) and (not optional or name in lock.distributions):
            yield from _pip_need("the request", requirement, lock)


def _flags(lock: Lock) -> Iterator[str]:
    """Check the typed specs. A request departs from them only where it records a change."""
    for spec in lock.input.flags.pip if lock.input and not lock.request.changes else ():
        is_checked = PipSpec.of(spec) in lock.request.pip
        requirement = None if is_checked else lenient.requirement(spec.text)
        is_locked = requirement and canonicalize_name(requirement.name) in lock.distributions
        if requirement and is_locked and lock.target.holds(requirement.marker):
            yield from _pip_need("the command line", requirement, lock)


def _conda_request(lock: Lock) -> Iterator[str]:
    locked = {package.name: package for package in lock.conda}
    for text, name in ((spec.text, spec.name) for spec in lock.asked.conda):
        # Those choose a stack, which another supplier may then serve.
        if lock.framework.goes_by(name) or suppliers.is_conda_cuda(name):
            continue
        if name in locked and not matchspec.matches(text, locked[name]):
            yield f"the request needs {text}, but {locked[name].version} is locked"
        elif name not in locked and not cleanup.is_obsolete(
            names.requested_pypi_name(name) or "", lock.target
        ):
            yield f"the request needs {text}, which isn't locked"


def _pip_need(who: str, requirement: Requirement, lock: Lock) -> Iterator[str]:
    name: str = canonicalize_name(requirement.name)
    family = lock.framework.distributions
    same = family if name in family else (name,)
    written = (spec.requirement for spec in lock.request.override_specs)
    overrides = [o for o in written if lock.target.holds(o.marker)]
    limit = next((o for o in overrides if canonicalize_name(o.name) in same), requirement)
    if name in family and who != lock.stack.distribution:
        name = lock.stack.distribution
    name = next((n for n in aliases.variants_of(name) if n in lock.distributions), name)
    version = lock.distributions.get(name)
    if version is None:
        yield f"{who} needs {requirement}, which isn't locked"
    elif not _admits(limit.specifier, version):
        yield f"{who} needs {limit}, but {version} is locked"
    elif name not in family:
        chosen = next((p.extras for p in lock.pip if p.name == name), None)
        wanted = set(map(canonicalize_name, requirement.extras))
        if chosen is not None and not wanted <= set(chosen):
            yield f"{who} needs {requirement}, but {name} is locked without that extra"


def _files(lock: Lock) -> Iterator[str]:
    build_files = {tool.file for tool in lock.build_tools}
    for package in (*lock.pip, *lock.build_tools):
        if not lock.target.runs(lenient.specifier(package.requires_python)):
            yield f"{package.name} {package.version} needs Python {package.requires_python}"
        if not package.is_wheel:
            if not package.built_with or not build_files.issuperset(package.built_with):
                yield f"the tools that build {package.file} aren't locked"
            continue
        try:
            name, version, _, tags = parse_wheel_filename(package.file)
        except InvalidWheelFilename:
            yield f"{package.file} is not a wheel's name"
            continue
        if name != package.name or not _admits(SpecifierSet(f"=={version}"), package.version):
            yield f"{package.file} is not {package.name} {package.version}"
        if lock.target.rank(tags) is None:
            yield f"{package.file} isn't for Python {lock.stack.python} on {lock.platform}"


def _cuda(lock: Lock) -> Iterator[str]:
    cuda = lock.stack.cuda
    if not cuda:
        return
    locked = {p.name: p.version for p in (lock.conda if cuda.supplier == "conda" else lock.pip)}
    toolkits = [
        version
        for name, version in locked.items()
        if suppliers.has_role(name, "conda-toolkit") or suppliers.has_role(name, "runtime-wheel")
    ]
    cudnns = [
        version
        for name, version in locked.items()
        if suppliers.is_conda_cudnn(name) or suppliers.has_role(name, "cudnn-wheel")
    ]
    for product, stated, loads, found in (
        ("CUDA", cuda.version, cuda.loads_cuda, toolkits),
        ("cuDNN", cuda.cudnn, cuda.loads_cudnn, cudnns),
    ):
        if not _admits(SpecifierSet(loads), stated):
            yield f"{lock.framework.title} loads {product} {loads}, but {stated} is locked"
        if cuda.supplier != "system" and stated not in found:
            yield f"no {cuda.supplier} package holds {product} {stated}"
    present = lock.distributions.keys() | {package.name for package in lock.conda}
    yield from (f"{name} isn't locked" for name in lock.stack.gpu_packages if name not in present)


def _admits(specifier: SpecifierSet, version: str) -> bool:
    try:
        return specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:  # conda allows versions that pip can't compare.
        return not specifier
