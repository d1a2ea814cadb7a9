"""What a user should know about a solution, though it stands."""

from collections.abc import Iterator

from tfresolve.knowledge import stacks
from tfresolve.lock.model import MAY_COMPILE, Cuda
from tfresolve.model import matchspec
from tfresolve.model.versions import minor_of
from tfresolve.parsers import lenient
from tfresolve.resolve import hardware
from tfresolve.resolve.attempt import Solution
from tfresolve.resolve.needs import TENSORFLOW
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.stacks import Stack
from tfresolve.resolve.wishes import CUDA, CUDNN


def warnings(scope: Scope, stack: Stack, solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    if not stacks.is_known(stack.release):
        yield (
            f"tfresolve doesn't know TensorFlow {minor_of(stack.release)} yet, so it is locked "
            "from its own metadata; prove it with `tfresolve verify`"
        )
    versions = {name: candidate.version for name, candidate in solution.conda.supplied.items()}
    versions |= {name: chosen.candidate.version for name, chosen in solution.pip.items()}
    yield from solution.catalog.limits.broken_in(versions)
    for candidate in solution.to_compile:
        yield (
            f"{candidate.name} {candidate.version} has no wheel for Python "
            f"{stack.target.python_minor} on {stack.target.platform.name}, {MAY_COMPILE}"
        )
    yield from _files(scope, solution)
    yield from _gpu(scope, stack, solution, cuda)
    yield from _stock_installers(scope, stack, solution)


def _files(scope: Scope, solution: Solution) -> Iterator[str]:
    for file in (chosen.candidate.file for chosen in solution.pip.values()):
        if file and file.yanked:
            yield f"{file.name} was yanked by its authors"


def _gpu(scope: Scope, stack: Stack, solution: Solution, cuda: Cuda | None) -> Iterator[str]:
    wishes = scope.wishes(stack.target)
    supplier = cuda.supplier if cuda else None
    for need in (*wishes.on(CUDA), *wishes.on(CUDNN)):
        if need.knob in scope.request.conda and supplier != "conda":
            instead = f"CUDA comes from {supplier}" if supplier else "this lock has no CUDA"
            yield f"{need.text} is left out: {instead}"
    if cuda and stack.build and solution.supply:
        yield from solution.supply.remarks
        yield from hardware.card_warnings(scope.request.hardware, stack.build, cuda.version)


def _stock_installers(scope: Scope, stack: Stack, solution: Solution) -> Iterator[str]:
    """conda and pip solve `environment.yml` again, and don't know what tfresolve does."""
    instead = "install with tfresolve or from conda-lock.yml"
    finder, family = solution.catalog.finder, stacks.names().all
    for name, chosen in solution.pip.items():
        texts = finder.metadata(chosen.candidate).requires
        for requirement in filter(None, map(lenient.requirement, texts)):
            if not any(finder.target.holds(requirement.marker, e) for e in ("", *chosen.extras)):
                continue
            wanted = requirement.name.lower().replace("_", "-")
            provider = solution.catalog.limits.providers.get(wanted, wanted)
            if wanted in family and name != TENSORFLOW:
                provider = stack.wheel.name
            if provider != wanted:
                yield (
                    f"{name} needs {wanted}, so from environment.yml pip would install that over "
                    f"{provider}; {instead}"
                )
            elif wanted in scope.wishes(stack.target).overrides and wanted in solution.pip:
                version = solution.pip[wanted].candidate.version
                if not requirement.specifier.contains(version, prereleases=True):
                    yield f"pip refuses environment.yml, as {name} needs {requirement}; {instead}"
    for package in solution.conda.packages:
        if any(matchspec.parse(text).name in stacks.names().conda for text in package.depends):
            yield f"for {package.name}, environment.yml would bring conda's TensorFlow; {instead}"
