"""What the target machine and the user's CUDA wishes leave of a build's range."""

from collections.abc import Iterator
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import drivers, stacks
from tfresolve.knowledge.drivers import Toolkit
from tfresolve.knowledge.stacks import CudaBuild
from tfresolve.model.request import Hardware
from tfresolve.model.target import Platform, Target, system_version
from tfresolve.model.versions import overlap, spelled, starting_with
from tfresolve.resolve.needs import Obstacle, knobs_of
from tfresolve.resolve.wishes import CUDA, CUDNN, Wishes
from tfresolve.sources.index import Project


@dataclass(frozen=True)
class CudaChoices:
    toolkits: list[Toolkit]
    """Best first: those that know the card, and of those the nearest to the build's own."""
    cudnn: SpecifierSet


def cuda_choices(
    build: CudaBuild, release: Version, wishes: Wishes, hardware: Hardware, platform: Platform
) -> CudaChoices:
    """Raises the obstacle if nothing is left."""
    toolkits = _wanted_toolkits(build, release, wishes)
    cudnn = _wanted_cudnn(build, release, wishes)
    if hardware.driver:
        least = toolkits[0]
        toolkits = [t for t in toolkits if Version(t.driver(platform)) <= Version(hardware.driver)]
        if not toolkits:
            raise Obstacle(
                f"TensorFlow {release} can't run on driver {hardware.driver}",
                [f"it needs CUDA {least.cuda}, and that needs driver {least.driver(platform)}"],
                hint=f"install driver {least.driver(platform)} or later",
            )
    if hardware.compute_capability:
        card = Version(hardware.compute_capability)
        toolkits = [toolkit for toolkit in toolkits if toolkit.capabilities[0] <= card]
        for floor in drivers.cudnn_floors():
            if card < floor.capability:
                cudnn &= SpecifierSet(f"<{floor.since}")
        if card < build.capabilities[0] or not toolkits or not overlap(cudnn):
            least_card = least_capability(build, build.cuda, build.cudnn)
            raise Obstacle(
                f"TensorFlow {release} can't run on {_card(hardware)}",
                [f"it needs compute capability {least_card} or more"],
                hint="use --cpu",
            )
        _check_trouble(build, release, hardware, toolkits[-1])
        toolkits.sort(key=lambda toolkit: card > toolkit.capabilities[-1])
    return CudaChoices(toolkits, cudnn)


def least_capability(build: CudaBuild, cuda: str, cudnn: str) -> Version:
    floors = [row.capability for row in drivers.cudnn_floors() if row.since <= Version(cudnn)]
    return max(build.capabilities[0], drivers.toolkit(cuda).capabilities[0], *floors)


def card_warnings(hardware: Hardware, build: CudaBuild, cuda: str) -> Iterator[str]:
    card = hardware.compute_capability
    if not card:
        return
    if trouble := drivers.trouble(build.cuda, card):
        yield f"on {_card(hardware)}, {trouble.symptom}"
    elif Version(card) > drivers.toolkit(cuda).capabilities[-1]:
        yield (
            f"{_card(hardware)} is newer than CUDA {drivers.toolkit(cuda).cuda}: the first run may "
            "spend minutes compiling kernels, and some may fail"
        )


def check_processor(hardware: Hardware, platform: Platform, release: Version) -> None:
    if not hardware.avx and platform.x86 and stacks.series_of(release).avx:
        raise Obstacle(
            f"TensorFlow {release} needs a processor with AVX",
            ["without it, importing ends in 'Illegal instruction'"],
        )


def check_glibc(target: Target, release: Version, project: Project) -> None:
    if not target.glibc:
        return
    unlimited = Target(target.platform, target.python)
    tags = [tag for file in project.releases[release] for tag in file.tags]
    fitting = [tag.platform for tag in tags if unlimited.rank([tag]) is not None]
    needed = stacks.undeclared_glibc(target.platform.name, release, target.python_minor) or min(
        filter(None, map(system_version, fitting)), default=None
    )
    if needed and needed > Version(target.glibc):
        raise Obstacle(
            f"TensorFlow {release} can't run on glibc {target.glibc}",
            [f"its wheel for Python {target.python_minor} needs glibc {needed}"],
        )


def _wanted_toolkits(build: CudaBuild, release: Version, wishes: Wishes) -> list[Toolkit]:
    asked = wishes.on(CUDA)
    toolkits = [
        toolkit
        for toolkit in drivers.toolkits()
        if toolkit.cuda in build.loads.cuda
        and overlap(starting_with(str(toolkit.cuda)), *(need.specifier for need in asked))
    ]
    if not toolkits:
        raise Obstacle(
            f"TensorFlow {release} can't load the CUDA that you ask for",
            [*map(str, asked), f"it loads CUDA {_in_words(build.loads.cuda)}"],
            knobs=knobs_of(asked),
        )
    return toolkits


def _wanted_cudnn(build: CudaBuild, release: Version, wishes: Wishes) -> SpecifierSet:
    cudnn = build.loads.cudnn
    for need in wishes.on(CUDNN):
        cudnn &= need.specifier
    if not overlap(cudnn):
        raise Obstacle(
            f"TensorFlow {release} can't load the cuDNN that you ask for",
            [*map(str, wishes.on(CUDNN)), f"it loads cuDNN {_in_words(build.loads.cudnn)}"],
            knobs=knobs_of(wishes.on(CUDNN)),
        )
    return cudnn


def _check_trouble(build: CudaBuild, release: Version, hardware: Hardware, newest: Toolkit) -> None:
    trouble = drivers.trouble(str(newest.cuda), hardware.compute_capability)
    if trouble and trouble.refuse:
        vendor = stacks.vendor_build()
        hint = "use --cpu"
        if release.major == Version(next(iter(vendor.releases)).version[:-2]).major:
            hint += (
                f"; or lock NVIDIA's own {vendor.distribution} for {vendor.platform}, naming its "
                "index with --extra-index-url (unproven)"
            )
        raise Obstacle(
            f"TensorFlow {release} can't run on {_card(hardware)}",
            [f"it is built for CUDA {build.cuda}, with which {trouble.symptom}"],
            hint=hint,
        )


def _card(hardware: Hardware) -> str:
    capability = f"compute capability {hardware.compute_capability}"
    return (
        f"{hardware.gpu_model} ({capability})" if hardware.gpu_model else f"a card of {capability}"
    )


def _in_words(specifier: SpecifierSet) -> str:
    text = spelled(specifier)
    return f"{text[2:-2]} only" if text.startswith("==") else text
