"""A request, read for one target and sorted by what each part limits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.version import Version

from tfresolve.errors import InputError
from tfresolve.knowledge import cleanup, names, stacks, suppliers, tools
from tfresolve.lock.model import Supplier
from tfresolve.model import matchspec
from tfresolve.model.request import Request, Spec
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.model.versions import ANY, starting_with
from tfresolve.resolve.needs import TENSORFLOW, CondaNeed, Need, need_of

YOU = "you ask for"
CUDA, CUDNN, PYTHON = "<cuda>", "<cudnn>", "python"
"""Names for the parts of a stack; the first two can't be taken for a package's."""


@dataclass(frozen=True)
class Wishes:
    stack: tuple[Need, ...]
    """On TensorFlow, Python, CUDA and cuDNN."""
    pip: tuple[Need, ...]
    conda: tuple[CondaNeed, ...]
    limits: tuple[Need, ...]
    """On packages that pip may need: constraints, and the versions asked of conda."""
    overrides: Mapping[str, Need]
    named_supplier: Supplier | None
    """Whose CUDA packages the request names."""
    vendor_build: bool
    obsolete: tuple[Need, ...] = ()
    """A file's back-ports of what this Python has, which are left out."""

    def on(self, part: str) -> list[Need]:
        if part in self.overrides:
            return [self.overrides[part]]
        return [need for need in self.stack if need.name == part]


NO_WISHES = Wishes((), (), (), (), {}, None, False)


def wishes_for(request: Request, target: Target) -> Wishes:
    request = request.on(target.platform.name)
    pip = list(_pip_needs(request.pip, target))
    if request.jupyter:
        wanted = (r for r in tools.jupyter_tools() if target.holds(r.marker))
        pip += [replace(need_of(r, "--jupyter needs"), knob="jupyter") for r in wanted]
    constraints = list(_pip_needs(request.constraints, target))
    conda = [(spec, _conda_need(spec)) for spec in request.conda]
    named = [*pip, *(need for _, need in conda if need)]
    obsolete = [n for n in named if _is_from_file(n) and cleanup.is_obsolete(n.name, target)]
    pip = [need for need in pip if need not in obsolete]
    conda = [(spec, need) for spec, need in conda if need not in obsolete]
    parts = (TENSORFLOW, PYTHON, CUDA, CUDNN)
    from_specs = [*pip, *constraints, *(need for _, need in conda if need)]
    wheels = [replace(need, name=part) for need in pip if (part := _wheel_part(need.name))]
    if any(suppliers.plays(need.name, "other-framework") for need in pip):
        wheels = []
    overrides = _pip_needs(tuple(map(Spec, request.overrides)), target)
    names_toolkit = any(need and need.name in (CUDA, CUDNN) for _, need in conda)
    return Wishes(
        stack=(*_options(request), *(n for n in from_specs if n.name in parts), *wheels),
        pip=tuple(need for need in pip if need.name not in parts),
        conda=tuple(
            CondaNeed(spec.text, str(_labelled(Need(""), spec)), spec)
            for spec, need in conda
            if not need or need.name not in (TENSORFLOW, CUDA, CUDNN)
        ),
        limits=tuple(need for need in from_specs if need not in pip and need.name not in parts),
        overrides={
            n.name: replace(n, who="you override with", knob="overrides") for n in overrides
        },
        named_supplier="pip" if wheels else "conda" if names_toolkit else None,
        vendor_build=stacks.vendor_build().distribution in _names(request, target),
        obsolete=tuple(obsolete),
    )


def _is_from_file(need: Need) -> bool:
    return isinstance(need.knob, Spec) and bool(need.knob.origin)


def wants_gpu(request: Request) -> bool:
    if request.gpu is not None:
        return request.gpu
    hardware = request.hardware
    flags = (request.cuda, request.cudnn, hardware.gpu_model, hardware.compute_capability)
    if any(flags) or hardware.driver or request.cuda_from != "auto":
        return True
    return any(_names_gpu(request, target) for target in sample_targets(request))


def lock_name(request: Request) -> str:
    return request.name or ("gpu" if wants_gpu(request) else "cpu")


def sample_targets(request: Request) -> list[Target]:
    """Enough targets to meet every marker in the request, before a Python is chosen."""
    by_python = any("python" in spec.text.partition(";")[2] for spec in request.pip)
    pythons = ["2.7", *(f"3.{minor}" for minor in range(5, 20))] if by_python else ["3.99"]
    return [Target(PLATFORMS[name], Version(p)) for name in request.platforms for p in pythons]


def _names_gpu(request: Request, target: Target) -> bool:
    wishes = wishes_for(request, target)
    return (
        wishes.named_supplier is not None
        or any(stacks.names().cuda_extra in need.extras for need in wishes.on(TENSORFLOW))
        or not _names(request, target).isdisjoint(stacks.names().gpu)
        or stacks.platform_facts(target.platform.name).gpu_plugin in _names(request, target)
    )


def _names(request: Request, target: Target) -> set[str]:
    request = request.on(target.platform.name)
    requirements = (Requirement(spec.text) for spec in request.pip)
    from_pip = {need_of(r, YOU).name for r in requirements if target.holds(r.marker)}
    return from_pip | {matchspec.parse(spec.text).name for spec in request.conda}


def _options(request: Request) -> Iterator[Need]:
    for part, option in ((PYTHON, "python"), (CUDA, "cuda"), (CUDNN, "cudnn")):
        if version := getattr(request, option):
            wording = f"--{option} {version}"
            yield Need(part, starting_with(version), who=YOU, knob=option, wording=wording)


def _pip_needs(written: tuple[Spec, ...], target: Target) -> Iterator[Need]:
    for spec in written:
        requirement = Requirement(spec.text)
        if target.holds(requirement.marker):
            need = _labelled(need_of(requirement, YOU), spec)
            yield replace(need, name=TENSORFLOW) if need.name in stacks.names().all else need


def _conda_need(spec: Spec) -> Need | None:
    """What a conda spec means for the stack or for pip, if anything."""
    parsed = matchspec.parse(spec.text)
    part = _conda_part(parsed.name)
    if part and parsed.specifier is None:
        raise InputError(
            f"can't choose a stack by {spec.text!r}" + (f" ({spec.origin})" if spec.origin else ""),
            hint="give one version or one range, such as >=3.7,<3.9",
        )
    name = part or names.requested_pypi_name(parsed.name)
    return _labelled(Need(name, parsed.specifier or ANY), spec) if name else None


def _conda_part(name: str) -> str | None:
    if name in stacks.names().conda or name in stacks.names().all:
        return TENSORFLOW
    if suppliers.plays(name, "conda-toolkit"):
        return CUDA
    return CUDNN if suppliers.is_conda_cudnn(name) else PYTHON if name == PYTHON else None


def _wheel_part(name: str) -> str | None:
    if suppliers.plays(name, "runtime-wheel"):
        return CUDA
    return CUDNN if suppliers.plays(name, "cudnn-wheel") else None


def _labelled(need: Need, spec: Spec) -> Need:
    return replace(
        need, who="the code needs" if spec.inferred else YOU, knob=spec, wording=spec.text
    )
