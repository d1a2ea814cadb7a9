"""A solution as a `Lock`: its packages, its reasons, and what the machine must have."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfresolve.knowledge import drivers, stacks, suppliers
from tfresolve.lock import model
from tfresolve.lock.model import Cuda, Decision, Lock, Machine
from tfresolve.model import matchspec
from tfresolve.model.packages import CondaPackage, PipPackage
from tfresolve.model.request import Change
from tfresolve.model.target import system_version
from tfresolve.model.versions import has_ceiling, is_exact, minor_of, spelled
from tfresolve.resolve import cautions, hardware, pinning
from tfresolve.resolve.attempt import Solution
from tfresolve.resolve.needs import TENSORFLOW, Need, Obstacle
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.search import Found, Solved
from tfresolve.resolve.stacks import Stack
from tfresolve.resolve.wishes import PYTHON, lock_name


def assemble(scope: Scope, found: Found, solved: Solved) -> Lock:
    stack, solution = solved.stack, solved.solution
    conda = list(pinning.conda_packages(solution))
    pip = list(pinning.pip_packages(solution, stack.wheel.name, solved.build_tools))
    build_tools = {tool for tools in solved.build_tools.values() for tool in tools}
    cuda = _cuda(scope, stack, solution)
    gpu_packages = {need.name for need in solution.for_gpu}
    if solution.supply:
        gpu_packages |= {matchspec.parse(need.text).name for need in solution.supply.conda}
    reason = f"left out, since Python {stack.target.python_minor} has them built in"
    dropped = [Change(reason, need.name) for need in scope.wishes(stack.target).obsolete]
    return Lock(
        name=lock_name(scope.request),
        platform=stack.target.platform.name,
        warnings=tuple(dict.fromkeys(cautions.warnings(scope, stack, solution, cuda))),
        request=replace(scope.request, changes=(*scope.request.changes, *dropped)),
        stack=model.Stack(
            tensorflow=str(stack.release),
            distribution=stack.wheel.name,
            python=solution.conda.python.version,
            gpu=scope.gpu,
            gpu_packages=tuple(sorted(gpu_packages)),
            cuda=cuda,
        ),
        machine=_machine(scope, stack, cuda, conda, pip),
        decisions=tuple(_decisions(scope, found, stack, solution, cuda)),
        conda=tuple(conda),
        pip=tuple(sorted(pip, key=lambda package: package.name)),
        build_tools=tuple(sorted(build_tools, key=lambda tool: tool.file)),
    )


def _cuda(scope: Scope, stack: Stack, solution: Solution) -> Cuda | None:
    build, supply = stack.build, solution.supply
    if not build or not supply:
        return None
    if supply.supplier == "conda":
        versions = {package.name: package.version for package in solution.conda.packages}
        cuda, cudnn = (versions[matchspec.parse(need.text).name] for need in supply.conda[:2])
    elif supply.supplier == "pip":
        cuda = _wheel_version(solution, "runtime-wheel") or build.cuda
        cudnn = _wheel_version(solution, "cudnn-wheel") or build.cudnn
    else:
        wishes, platform = scope.wishes(stack.target), stack.target.platform
        choices = hardware.cuda_choices(
            build, stack.release, wishes, scope.request.hardware, platform
        )
        cuda = str(choices.toolkits[0].cuda)
        floors = [c.version.removesuffix(".*") for c in choices.cudnn if c.operator in ("==", ">=")]
        cudnn = max(floors, key=Version)
    # The table's library names hold for an unknown release only while the major versions do.
    same_names = (Version(cuda).major, Version(cudnn).major) == (
        Version(build.cuda).major,
        Version(build.cudnn).major,
    )
    return Cuda(
        supplier=supply.supplier,
        version=cuda,
        cudnn=cudnn,
        loads_cuda=spelled(build.loads.cuda),
        loads_cudnn=spelled(build.loads.cudnn),
        libraries=build.libraries if same_names else (),
        import_needs=build.import_needs,
    )


def _wheel_version(solution: Solution, role: suppliers.Role) -> str:
    """Of the wheel that is there for TensorFlow: PyTorch may bring another beside it."""
    names = [*(need.name for need in solution.for_gpu), *solution.pip]
    name = next((name for name in names if suppliers.plays(name, role)), None)
    return str(solution.pip[name].candidate.version) if name else ""


def _machine(
    scope: Scope,
    stack: Stack,
    cuda: Cuda | None,
    conda: Sequence[CondaPackage],
    pip: Sequence[PipPackage],
) -> Machine:
    platform = stack.target.platform
    floors = [
        Version(match[1])
        for package in conda
        for text in (*package.depends, *package.constrains)
        if (match := re.match(r"__(?:glibc|osx) >=(\d+(\.\d+)?)", text))
    ]
    for wheel in (package for package in pip if package.is_wheel):
        tagged = (system_version(tag.platform) for tag in parse_wheel_filename(wheel.file)[3])
        floors.append(min(filter(None, tagged), default=Version("0")))
    undeclared = stacks.undeclared_glibc(platform.name, stack.release, stack.target.python_minor)
    least = max(filter(None, (*floors, undeclared)), default=Version("0"))
    system = minor_of(least) if least.major and not platform.windows else ""
    driver = capability = ""
    if cuda and stack.build:
        driver = drivers.toolkit(cuda.version).driver(platform)
        if card := scope.request.hardware.compute_capability:
            driver = max(driver, drivers.first_driver_for(card, platform), key=Version)
        capability = str(hardware.least_capability(stack.build, cuda.version, cuda.cudnn))
    return Machine(
        driver=driver,
        compute_capability=capability,
        glibc=system if platform.linux else "",
        macos="" if platform.linux else system,
        avx=platform.x86 and stacks.series_of(stack.release).avx,
    )


def _decisions(
    scope: Scope, found: Found, stack: Stack, solution: Solution, cuda: Cuda | None
) -> Iterator[Decision]:
    wishes = scope.wishes(stack.target)
    yield Decision(
        "TensorFlow",
        str(stack.release),
        f"{stack.wheel.name} wheel",
        _reason(found.newer_release, wishes.on(TENSORFLOW), "the newest release"),
    )
    python = solution.conda.python
    newest = "the newest that this TensorFlow has a wheel for"
    yield Decision(
        "Python",
        python.version,
        python.channel,
        _reason(found.newer_python, wishes.on(PYTHON), newest),
    )
    if cuda and stack.build and solution.supply:
        channel = next((p.channel for p in solution.conda.packages if p.version == cuda.cudnn), "")
        supplier = {"pip": "NVIDIA's wheels", "conda": channel, "system": "the system"}[
            cuda.supplier
        ]
        yield Decision("CUDA", cuda.version, supplier, solution.supply.reason)
        built_for = f"the build was made with CUDA {stack.build.cuda} and cuDNN {stack.build.cudnn}"
        yield Decision("cuDNN", cuda.cudnn, supplier, built_for)
    elif solution.for_gpu:
        plugin = solution.pip[solution.for_gpu[0].name].candidate
        yield Decision(
            "GPU",
            str(plugin.version),
            f"{plugin.name} wheel",
            "on a Mac, TensorFlow reaches the GPU through this plug-in",
        )


def _reason(newer: Obstacle | None, asked: Sequence[Need], otherwise: str) -> str:
    if newer:
        facts = [line for line in newer.details if not line.startswith("you ")]
        return ": ".join([newer.message.removeprefix("TensorFlow "), *facts[-1:]])
    for need in asked:
        if is_exact(need.specifier) or (need.name == PYTHON and has_ceiling(need.specifier)):
            return str(need)
        if has_ceiling(need.specifier):
            return f"the newest that fits {need.text}"
    return otherwise
