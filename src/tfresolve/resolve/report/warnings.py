"""Warn of what may go wrong with a solution, though it stands."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.knowledge import compilers, hardware
from tfresolve.lock.model import Cuda
from tfresolve.lock.warnings import ENVIRONMENT_FILE, MAY_COMPILE, locked_though
from tfresolve.model import matchspec
from tfresolve.model.machine import Hardware
from tfresolve.model.specs import CondaSpec
from tfresolve.model.versions import minor_of
from tfresolve.parsers import lenient
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import CUDA, CUDNN
from tfresolve.resolve.pip.finder import ignores_dates
from tfresolve.resolve.report import phrases
from tfresolve.resolve.solution import Solution

_INSTEAD = "install with tfresolve or from conda-lock.yml"


def warnings(context: Context, solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    framework, stack = context.framework, solution.stack
    yield from _about_unknown_series(context, solution)
    if context.gpu and not any(map(context.uses_gpu, context.frameworks)):
        yield "no framework in this lock uses a GPU, so it is a lock for the CPU"
    versions = {name: candidate.version for name, candidate in solution.conda.supplied.items()}
    versions |= {name: pin.candidate.version for name, pin in solution.pip.items()}
    for bound in solution.source.constraints.broken_by(versions):
        yield locked_though(bound.name, versions[bound.name], phrases.dependency(bound, framework))
    for name, owner in context.lost_companions(stack.target).items():
        if owner.name in versions and name not in versions:
            yield (
                f"{owner.name} {versions[owner.name]} can't be imported, since no index has its "
                f"{name}; if your code uses it, ask for a later {owner.name}, or give "
                f"--find-links a page that has that {name}"
            )
    for wheel, build in solution.compiled_for_other_builds:
        title = build.framework.title
        yield (
            f"{wheel.name} {wheel.version} may be compiled for PyPI's {title}, and then won't load "
            f"with this one; prove it with `tfresolve verify`"
        )
    yield from _about_compiling(solution, cuda)
    for file in (pin.candidate.file for pin in solution.pip.values()):
        if file and file.yanked:
            yield f"{file.name} was yanked by its authors"
    yield from _about_dates(context, solution)
    yield from _about_extras(solution)
    yield from _about_cuda(context, solution, cuda)
    yield from _about_stock_installers(context, solution)


def _about_unknown_series(context: Context, solution: Solution) -> Iterator[str]:
    for framework, release in solution.releases_of(context.frameworks).items():
        if not framework.knows(release) and release > min(framework.known_series()):
            yield (
                f"tfresolve doesn't know {framework.title} {minor_of(release)} yet, so it is "
                "locked from its own metadata; prove it with `tfresolve verify`"
            )


def _about_compiling(solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    where, compiled = phrases.target(solution.stack.target), solution.compiled
    for sdist in dict.fromkeys([*solution.to_compile, *compiled]):
        release = f"{sdist.name} {sdist.version}"
        is_supplied = sdist in compiled and solution.has_from_conda(compilers.GCC)
        how = "so installing compiles it, with the lock's gcc" if is_supplied else MAY_COMPILE
        yield f"{release} has no wheel for {where}, {how}"
        if cuda and "cu" in compiled.get(sdist, ()) and not solution.has_from_conda(compilers.NVCC):
            yield (
                f"{release} gets its GPU kernels only where it is installed with a GPU and the "
                f"nvcc of CUDA {minor_of(cuda.version)}, which this lock lacks"
            )


def _about_dates(context: Context, solution: Solution) -> Iterator[str]:
    candidates, finder = (pin.candidate for pin in solution.pip.values()), solution.source.finder
    undated = [
        candidate.name
        for candidate in (candidates if context.request.as_of else ())
        if candidate.file and not candidate.file.uploaded
        if not (ignores_dates(candidate.name) or finder.project(candidate.name).url)
    ]
    if undated:
        yield f"--as-of can't hold for {phrases.listing(undated)}: the source gives no upload times"
    for pin in solution.pip.values():
        name, version, file = pin.candidate.name, pin.candidate.version, pin.candidate.file
        if file and finder.is_too_new(name, file):
            yield (
                f"{name} {version} was uploaded on {file.uploaded[:10]}, after --as-of "
                f"{finder.as_of}; it is locked because it is pinned exactly"
            )


def _about_extras(solution: Solution) -> Iterator[str]:
    """Warn of an extra in the request that adds nothing, since it may be mistyped."""
    for root in solution.source.roots:
        candidate = solution.pip[root.name].candidate
        is_leading = root.name == solution.source.framework.name
        if is_leading or not (root.extras and root.request_part and candidate.file):
            continue
        requires = " ".join(solution.source.finder.metadata(candidate).requires)
        known = set(map(canonicalize_name, re.findall(r"extra\s*==\s*['\"]([^'\"]+)", requires)))
        others = f"; its extras are {phrases.listing(sorted(known))}" if known else ""
        for extra in sorted(root.extras - known):
            yield f"the extra {extra} adds nothing to {root.name} {candidate.version}{others}"


def _about_cuda(context: Context, solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    framework, gpu, supply = context.framework, solution.stack.gpu, solution.supply
    asked, supplier = context.requirements(solution.stack.target), cuda and cuda.supplier
    for limit in (*asked.on(CUDA), *asked.on(CUDNN)):
        if isinstance(limit.origin, CondaSpec) and supplier != "conda":
            source = "a framework's wheel" if supplier == "bundled" else supplier
            instead = f"CUDA comes from {source}" if source else "this lock has no CUDA"
            yield f"{limit.text} is left out: {instead}"
    for limit in asked.gpu_extras if not cuda else ():
        yield f"{limit.text} is locked without its extra: this lock has no CUDA"
    yield from _about_sharing(context, solution)
    if not (cuda and gpu and supply):
        return
    if (build := gpu.build) == framework.vendor:
        yield f"{build.distribution} is NVIDIA's build, which tfresolve has not proven"
    if supply.omits_wheels:
        yield (
            f"TensorRT is left out of {framework.cuda_extra}: PyPI lacks its wheels, and "
            f"{framework.title} needs none"
        )
    if context.request.hardware.compute_capability and build.supply == "any":
        yield from _about_gpu(context.request.hardware, build.cuda, cuda.version)


def _about_sharing(context: Context, solution: Solution) -> Iterator[str]:
    builds = solution.gpu_builds(context)
    on_gpu = [gpu.build for gpu in builds.values()]
    for framework, (build, _) in builds.items():
        if build.supply == "static" and not context.request.hardware.compute_capability:
            yield (
                f"this {framework.title} has no kernels for GPUs after compute capability "
                f"{build.capabilities[-1].major}.x; name yours with --gpu-model"
            )
    platform, machine = solution.stack.target.platform.name, context.request.hardware
    for framework, release in solution.releases_of(context.frameworks).items():
        support = hardware.later_support(framework.name, release, machine.compute_capability)
        if support and framework in builds:
            yield (
                f"{framework.title} supports {phrases.gpu(machine)} from {support.since}; "
                f"with {release}, {support.symptom}"
            )
        is_off = framework not in builds and not solution.stack.channel_of(framework)
        own = is_off and framework.cuda_build(platform, release)
        if own and own.supply == "own" and not all(map(own.can_share_with, on_gpu)):
            yield (
                f"{framework.title} brings CUDA {own.cuda} even off the GPU, so import it last; "
                "--torch-index cpu gives a build with none"
            )


def _about_gpu(machine: Hardware, built_for: str, locked: str) -> Iterator[str]:
    toolkit = hardware.toolkit(locked)
    if trouble := hardware.trouble(built_for, machine.compute_capability):
        yield f"on {phrases.gpu(machine)}, {trouble.symptom}"
    elif toolkit.predates(Version(machine.compute_capability)):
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
            if framework.goes_by(wanted) and name != framework.name and solution.stack.wheel:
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
