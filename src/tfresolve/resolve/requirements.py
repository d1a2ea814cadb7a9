"""Read a request for one target, and sort its parts by what they limit."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.errors import InputError
from tfresolve.knowledge import cleanup, frameworks, names, suppliers, tools
from tfresolve.knowledge.bounds import NO_VERSION
from tfresolve.knowledge.frameworks import Framework
from tfresolve.lock.model import Supplier
from tfresolve.lock.stand_in import standalone_keras, with_stand_in
from tfresolve.model.request import Request
from tfresolve.model.specs import CondaSpec, PipSpec, Spec, Strength
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.model.versions import starting_with
from tfresolve.resolve.dependencies import CUDA, CUDNN, PYTHON, CondaDependency, Dependency, Option


@dataclass(frozen=True)
class TargetRequirements:
    """What a request asks of one platform and Python, with every marker evaluated."""

    stack: tuple[Dependency, ...] = ()
    """The limits on the leading framework, Python, CUDA and cuDNN."""
    pip: tuple[Dependency, ...] = ()
    conda: tuple[CondaDependency, ...] = ()
    constraints: tuple[Dependency, ...] = ()
    """The limits on packages that pip may need: constraint files, and versions asked of conda."""
    overrides: Mapping[str, Dependency] = field(default_factory=dict)
    named_supplier: Supplier | None = None
    """The supplier whose CUDA packages the request names."""
    obsolete: tuple[Dependency, ...] = ()
    """A file's backports of modules that this Python has. They are left out."""
    names: frozenset[str] = frozenset()
    """Every package that is asked for, under the name that was written."""
    local_projects: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()
    gpu_extras: tuple[Dependency, ...] = ()
    """The limit on CUDA that each of the frameworks' GPU extras stands for."""
    has_standalone_keras: bool = False
    """Whether Keras goes with the release that `--compat-v1` replaces, and not the stand-in."""

    def on(self, part: str) -> list[Dependency]:
        """Return the limits on one part of the stack."""
        if part in self.overrides:
            return [self.overrides[part]]
        return [dependency for dependency in self.stack if dependency.name == part]

    def on_package(self, name: str) -> list[Dependency]:
        """Return the limits on a package that is no part of the stack."""
        return [limit for limit in (*self.pip, *self.constraints) if limit.name == name]


def frameworks_in(request: Request, found: Collection[Framework] = ()) -> tuple[Framework, ...]:
    """Return the frameworks that a request asks for, and those `found`, the leading one first."""
    default, named = frameworks.default(), {spec.name for spec in request.pip}
    others = (f for f in frameworks.all_frameworks().values() if f is not default)
    wanted = (f for f in others if f in found or not named.isdisjoint(f.packages))
    return (default, *wanted) if request.tensorflow else tuple(wanted)


def requirements_for(
    request: Request, target: Target, found: Collection[Framework] = ()
) -> TargetRequirements:
    own_overrides = request.override_specs
    has_standalone_keras = bool(standalone_keras(request.for_platform(target.platform.name)))
    request = with_stand_in(request, has_standalone_keras).for_platform(target.platform.name)
    wanted = frameworks_in(request, found)
    pip = [*_from_pip(request.pip, target), *_for_jupyter(request, target)]
    conda = [(spec, _from_conda(spec)) for spec in request.conda]
    obsolete = [d for d in (*pip, *(d for _, d in conda)) if d and _is_obsolete(d, target)]
    pip = [dependency for dependency in pip if dependency not in obsolete]
    conda = [(spec, dependency) for spec, dependency in conda if dependency not in obsolete]
    limits = [*_from_pip(request.constraints, target), *(d for _, d in conda if d)]
    limits += () if request.tensorflow else _barred(frameworks.default())
    parts = (*(framework.name for framework in wanted[:1]), PYTHON, CUDA, CUDNN)
    gpu_extras = tuple(_gpu_extras(request.pip, target))
    cuda_wheels = _cuda_wheels(pip)
    names_toolkit = any(d and d.name in (CUDA, CUDNN) for _, d in conda)
    overrides = _from_pip(request.override_specs, target)
    asked = (spec for spec in request.pip if target.holds(spec.requirement.marker))
    return TargetRequirements(
        stack=(
            *_from_options(request),
            *(dependency for dependency in (*pip, *limits) if dependency.name in parts),
            *cuda_wheels,
            *(limit for limit in gpu_extras if limit.specifier),
        ),
        pip=tuple(dependency for dependency in pip if dependency.name not in parts),
        conda=tuple(
            CondaDependency(spec.text, Dependency(spec.name, origin=spec, written=spec.text))
            for spec, dependency in conda
            if not dependency or dependency.name == PYTHON or dependency.name not in parts
        ),
        constraints=tuple(dependency for dependency in limits if dependency.name not in parts),
        overrides={
            d.name: replace(
                d, origin=Option.OVERRIDES if d.origin in own_overrides else Option.COMPAT_V1
            )
            for d in overrides
        },
        named_supplier="pip" if cuda_wheels else "conda" if names_toolkit else None,
        obsolete=tuple(obsolete),
        names=frozenset([*(spec.name for spec in asked), *(spec.name for spec in request.conda)]),
        frameworks=tuple(framework.name for framework in wanted),
        gpu_extras=gpu_extras,
        has_standalone_keras=has_standalone_keras,
        local_projects=tuple(set(request.local_projects) - {d.name for d in pip}),
    )


def wants_gpu(request: Request) -> bool:
    """Whether a request is for a GPU: because it says so, or names a GPU, a GPU build or CUDA."""
    if request.gpu is not None:
        return request.gpu
    hardware = request.hardware
    options = (request.cuda, request.cudnn, hardware.gpu_model, hardware.compute_capability)
    if any(options) or hardware.driver or request.cuda_from != "auto" or request.cpu_only:
        return True
    return any(_names_gpu(request, target) for target in sample_targets(request))


def lock_name(request: Request) -> str:
    return request.name or ("gpu" if wants_gpu(request) else "cpu")


def sample_targets(request: Request) -> list[Target]:
    """Return enough targets to meet every marker in the request, before a Python is chosen."""
    by_python = any("python" in spec.text.partition(";")[2] for spec in request.pip)
    pythons = ["2.7", *(f"3.{minor}" for minor in range(5, 20))] if by_python else ["3.99"]
    return [Target(PLATFORMS[name], Version(p)) for name in request.platforms for p in pythons]


def _names_gpu(request: Request, target: Target) -> bool:
    framework, asked = frameworks.default(), requirements_for(request, target)
    return (
        asked.named_supplier is not None
        or bool(asked.gpu_extras)
        or not asked.names.isdisjoint(framework.gpu_distributions)
        or framework.facts_for(target.platform.name).gpu_plugin in asked.names
    )


def _is_obsolete(dependency: Dependency, target: Target) -> bool:
    spec = dependency.origin
    is_from_file = isinstance(spec, Spec) and spec.strength is not Strength.REQUIRED
    return is_from_file and cleanup.is_obsolete(dependency.name, target)


def _from_options(request: Request) -> Iterator[Dependency]:
    for part, option in ((PYTHON, Option.PYTHON), (CUDA, Option.CUDA), (CUDNN, Option.CUDNN)):
        if version := getattr(request, option):
            written = f"--{option} {version}"
            yield Dependency(part, starting_with(version), origin=option, written=written)


def _for_jupyter(request: Request, target: Target) -> list[Dependency]:
    wanted = tools.jupyter_tools() if request.jupyter else ()
    return [Dependency.of(tool, Option.JUPYTER) for tool in wanted if target.holds(tool.marker)]


def _from_pip(specs: Iterable[PipSpec], target: Target) -> Iterator[Dependency]:
    """Yield the specs that hold here. Each distribution of a framework takes that one's name."""
    for spec in specs:
        if target.holds(spec.requirement.marker):
            framework = frameworks.framework_of(spec.name)
            dependency = replace(Dependency.of(spec.requirement, spec), written=spec.text)
            if framework:  # The choice of a build sees to the GPU extras.
                extras = dependency.extras.difference(framework.gpu_extras)
                dependency = replace(dependency, name=framework.name, extras=extras)
            yield dependency


def _gpu_extras(specs: Iterable[PipSpec], target: Target) -> Iterator[Dependency]:
    for spec in specs:
        framework = frameworks.framework_of(spec.name)
        if framework and target.holds(spec.requirement.marker):
            for extra in map(canonicalize_name, sorted(spec.requirement.extras)):
                if extra in framework.gpu_extras:
                    cuda = framework.gpu_extras[extra]
                    yield Dependency(CUDA, cuda, origin=spec, written=spec.text)


def _barred(framework: Framework) -> Iterator[Dependency]:
    for name in framework.distributions:
        yield Dependency(name, NO_VERSION, origin=Option.TENSORFLOW, written=framework.title)


def _from_conda(spec: CondaSpec) -> Dependency | None:
    """Return what a conda spec means for the stack or for pip, if anything."""
    part = _stack_part(spec.name)
    if part and spec.match.specifier is None:
        raise InputError(
            spec.with_origin(f"can't choose a stack by {spec.text!r}"),
            hint="give one version or one range, such as >=3.7,<3.9",
        )
    name = part or names.requested_pypi_name(spec.name)
    return Dependency(name, spec.specifier, origin=spec, written=spec.text) if name else None


def _stack_part(conda_name: str) -> str | None:
    if frameworks.default().goes_by(conda_name):
        return frameworks.default().name
    if suppliers.has_role(conda_name, "conda-toolkit"):
        return CUDA
    if suppliers.is_conda_cudnn(conda_name):
        return CUDNN
    return PYTHON if conda_name == PYTHON else None


def _cuda_wheels(pip: list[Dependency]) -> list[Dependency]:
    """Return the limits that NVIDIA's wheels set on CUDA and cuDNN, unless they serve another."""
    if any(suppliers.has_role(dependency.name, "other-framework") for dependency in pip):
        return []
    parts: dict[suppliers.Role, str] = {"runtime-wheel": CUDA, "cudnn-wheel": CUDNN}
    return [
        replace(dependency, name=part)
        for dependency in pip
        for role, part in parts.items()
        if suppliers.has_role(dependency.name, role)
    ]
