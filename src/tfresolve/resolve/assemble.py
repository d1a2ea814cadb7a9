"""Write a solution down as a `Lock`: its packages, its reasons, and what the machine must have."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfresolve.knowledge import hardware, suppliers
from tfresolve.knowledge.frameworks import Framework
from tfresolve.lock.model import Cuda, Lock, LockedStack
from tfresolve.model.machine import MachineNeeds
from tfresolve.model.packages import CondaPackage, PipPackage
from tfresolve.model.request import Change
from tfresolve.model.target import system_version
from tfresolve.model.versions import format_specifier, has_upper_bound, minor_of
from tfresolve.resolve.context import Context
from tfresolve.resolve.pip import pinning
from tfresolve.resolve.report.decisions import decisions, describe_hold
from tfresolve.resolve.report.warnings import warnings
from tfresolve.resolve.requirements import lock_name
from tfresolve.resolve.solution import Choice, Solution


def assemble(choice: Choice, solution: Solution) -> Lock:
    context, stack, supply = choice.context, solution.stack, solution.supply
    conda, cuda = tuple(_conda_packages(solution)), _cuda(solution)
    pip = sorted(_pip_packages(solution, context.framework), key=lambda package: package.name)
    build_tools = {tool for tools in solution.build_tools.values() for tool in tools}
    gpu_packages = {dependency.name for dependency in solution.gpu_dependencies}
    gpu_packages |= set(supply.conda_names if supply else ())
    reason = f"left out, since Python {stack.target.python_minor} has them built in"
    obsolete = context.requirements(stack.target).obsolete
    return Lock(
        name=lock_name(context.request),
        platform=stack.target.platform.name,
        warnings=tuple(dict.fromkeys(warnings(context, solution, cuda))),
        request=context.request.with_changes(*(Change(reason, d.name) for d in obsolete)),
        stack=LockedStack(
            tensorflow=str(stack.release),
            distribution=stack.wheel.name,
            python=solution.conda.python.version,
            gpu=context.gpu,
            gpu_packages=tuple(sorted(gpu_packages)),
            cuda=cuda,
        ),
        machine=_machine_needs(context, solution, cuda, pip),
        decisions=tuple(decisions(choice, solution, cuda)),
        conda=conda,
        pip=tuple(pip),
        build_tools=tuple(sorted(build_tools, key=lambda tool: tool.file)),
    )


def _pip_packages(solution: Solution, framework: Framework) -> Iterator[PipPackage]:
    for name, pin in solution.pip.items():
        if pin.candidate.file is None:
            continue
        package = pinning.locked_package(pin, solution.source.finder)
        if name == framework.name:
            yield replace(package, name=solution.stack.wheel.name)
        else:
            built_with = tuple(tool.file for tool in solution.build_tools.get(name, ()))
            held_by = describe_hold(pinning.held_by(pin, solution.source), framework)
            yield replace(package, built_with=built_with, held_by=held_by)


def _conda_packages(solution: Solution) -> Iterator[CondaPackage]:
    """Yield conda's packages, with the upper bounds that pip's side set on them."""
    for package in solution.conda.packages:
        limits = [c for name in package.distributions for c in solution.source.constraints.on(name)]
        for name in package.distributions.keys() & solution.pip.keys():
            limits += solution.pip[name].required_by
        upper = [limit for limit in limits if has_upper_bound(limit.specifier)]
        yield replace(package, held_by=describe_hold(upper, solution.source.framework))


def _cuda(solution: Solution) -> Cuda | None:
    build, choices, supply = solution.stack.build, solution.stack.cuda_choices, solution.supply
    if not build or not choices or not supply:
        return None
    if supply.supplier == "conda":
        versions = {package.name: package.version for package in solution.conda.packages}
        cuda, cudnn = (versions[name] for name in supply.conda_names[:2])
    elif supply.supplier == "pip":
        cuda = _wheel_version(solution, "runtime-wheel") or build.cuda
        cudnn = _wheel_version(solution, "cudnn-wheel") or build.cudnn
    else:
        cuda = str(choices.toolkits[0].cuda)
        least = [c.version.removesuffix(".*") for c in choices.cudnn if c.operator in ("==", ">=")]
        cudnn = max(least, key=Version)
    # The table's library names hold for an unknown release only while the major versions do.
    pairs = ((cuda, build.cuda), (cudnn, build.cudnn))
    has_same_names = all(Version(locked).major == Version(built).major for locked, built in pairs)
    return Cuda(
        supplier=supply.supplier,
        version=cuda,
        cudnn=cudnn,
        loads_cuda=format_specifier(build.loads.cuda),
        loads_cudnn=format_specifier(build.loads.cudnn),
        libraries=build.libraries if has_same_names else (),
        import_needs=build.import_needs,
    )


def _wheel_version(solution: Solution, role: suppliers.Role) -> str:
    """Return the version of the framework's own CUDA wheel. PyTorch may bring another beside it."""
    names = [*(dependency.name for dependency in solution.gpu_dependencies), *solution.pip]
    name = next((name for name in names if suppliers.has_role(name, role)), None)
    return str(solution.pip[name].candidate.version) if name else ""


def _machine_needs(
    context: Context, solution: Solution, cuda: Cuda | None, pip: Sequence[PipPackage]
) -> MachineNeeds:
    stack, framework, platform = solution.stack, context.framework, solution.stack.target.platform
    systems = [
        Version(match[1])
        for package in solution.conda.packages
        for text in (*package.depends, *package.constrains)
        if (match := re.match(r"__(?:glibc|osx) >=(\d+(\.\d+)?)", text))
    ]
    for wheel in (package for package in pip if package.is_wheel):
        tagged = (system_version(tag.platform) for tag in parse_wheel_filename(wheel.file)[3])
        systems.append(min(filter(None, tagged), default=Version("0")))
    undeclared = framework.undeclared_glibc(platform.name, stack.release, stack.target.python_minor)
    least = max(filter(None, (*systems, undeclared)), default=Version("0"))
    system = minor_of(least) if least.major and not platform.windows else ""
    needs = MachineNeeds()
    if cuda and stack.build:
        needs = hardware.cuda_needs(stack.build, cuda.version, cuda.cudnn, platform)
        if capability := context.request.hardware.compute_capability:
            of_gpu = hardware.first_driver_for(capability, platform)
            needs = replace(needs, driver=max(needs.driver, of_gpu, key=Version))
    return replace(
        needs,
        glibc=system if platform.linux else "",
        macos="" if platform.linux else system,
        avx=platform.x86 and framework.series_of(stack.release).avx,
    )
