"""Warn of what may go wrong with a solution, though it stands."""

from collections.abc import Iterator

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.knowledge import hardware
from tfresolve.lock.model import Cuda
from tfresolve.lock.warnings import ENVIRONMENT_FILE, MAY_COMPILE, locked_though
from tfresolve.model import matchspec
from tfresolve.model.machine import Hardware
from tfresolve.model.specs import CondaSpec
from tfresolve.model.versions import minor_of
from tfresolve.parsers import lenient
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import CUDA, CUDNN
from tfresolve.resolve.report import phrases
from tfresolve.resolve.solution import Solution

_INSTEAD = "install with tfresolve or from conda-lock.yml"


def warnings(context: Context, solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    framework, stack = context.framework, solution.stack
    if not framework.knows(stack.release):
        yield (
            f"tfresolve doesn't know {framework.title} {minor_of(stack.release)} yet, so it is "
            "locked from its own metadata; prove it with `tfresolve verify`"
        )
    versions = {name: candidate.version for name, candidate in solution.conda.supplied.items()}
    versions |= {name: pin.candidate.version for name, pin in solution.pip.items()}
    for bound in solution.source.constraints.broken_by(versions):
        yield locked_though(bound.name, versions[bound.name], phrases.dependency(bound, framework))
    for sdist in solution.to_compile:
        where = phrases.target(stack.target)
        yield f"{sdist.name} {sdist.version} has no wheel for {where}, {MAY_COMPILE}"
    for file in (pin.candidate.file for pin in solution.pip.values()):
        if file and file.yanked:
            yield f"{file.name} was yanked by its authors"
    yield from _about_cuda(context, solution, cuda)
    yield from _about_stock_installers(context, solution)


def _about_cuda(context: Context, solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    framework, build, supply = context.framework, solution.stack.build, solution.supply
    asked, supplier = context.requirements(solution.stack.target), cuda and cuda.supplier
    for limit in (*asked.on(CUDA), *asked.on(CUDNN)):
        if isinstance(limit.origin, CondaSpec) and supplier != "conda":
            instead = f"CUDA comes from {supplier}" if supplier else "this lock has no CUDA"
            yield f"{limit.text} is left out: {instead}"
    if not (cuda and build and supply):
        return
    if supply.reason == "vendor":
        yield f"{build.distribution} is NVIDIA's build, which tfresolve has not proven"
    if supply.omits_wheels:
        yield (
            f"TensorRT is left out of {framework.cuda_extra}: PyPI lacks its wheels, and "
            f"{framework.title} needs none"
        )
    if context.request.hardware.compute_capability:
        yield from _about_gpu(context.request.hardware, build.cuda, cuda.version)


def _about_gpu(machine: Hardware, built_for: str, locked: str) -> Iterator[str]:
    toolkit = hardware.toolkit(locked)
    if trouble := hardware.trouble(built_for, machine.compute_capability):
        yield f"on {phrases.gpu(machine)}, {trouble.symptom}"
    elif Version(machine.compute_capability) > toolkit.capabilities[-1]:
        yield (
            f"{phrases.gpu(machine)} is newer than CUDA {toolkit.cuda}: the first run may spend "
            "minutes compiling kernels, and some may fail"
        )


def _about_stock_installers(context: Context, solution: Solution) -> Iterator[str]:
    """Warn where conda and pip, which solve `environment.yml` again, would end up elsewhere."""
    finder, framework = solution.source.finder, context.framework
    overrides = context.requirements(solution.stack.target).overrides
    for name, pin in solution.pip.items():
        requires = filter(None, map(lenient.requirement, finder.metadata(pin.candidate).requires))
        for requirement in requires:
            if not any(finder.target.holds(requirement.marker, e) for e in ("", *pin.extras)):
                continue
            wanted = canonicalize_name(requirement.name)
            provider = solution.source.constraints.provider_of(wanted)
            if framework.goes_by(wanted) and name != framework.name:
                provider = solution.stack.wheel.name
            if provider != wanted:
                yield (
                    f"{name} needs {wanted}, so from {ENVIRONMENT_FILE} pip would install that "
                    f"over {provider}; {_INSTEAD}"
                )
            elif wanted in overrides and wanted in solution.pip:
                version = solution.pip[wanted].candidate.version
                if not requirement.specifier.contains(version, prereleases=True):
                    cause = f"{name} needs {requirement}"
                    yield f"pip refuses {ENVIRONMENT_FILE}, as {cause}; {_INSTEAD}"
    for package in solution.conda.packages:
        if any(matchspec.parse(text).name in framework.conda_names for text in package.depends):
            yield (
                f"for {package.name}, {ENVIRONMENT_FILE} would bring conda's {framework.title}; "
                + _INSTEAD
            )
