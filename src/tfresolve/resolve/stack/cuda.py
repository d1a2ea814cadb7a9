"""Choose who supplies CUDA and cuDNN for a stack: the first supplier that has all of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import hardware, suppliers
from tfresolve.lock.model import Supplier
from tfresolve.model import matchspec
from tfresolve.model.versions import minor_of, overlap, starting_with
from tfresolve.resolve.conda import bridge
from tfresolve.resolve.conflicts import Conflict, CudaGap, NoCudaSupplier
from tfresolve.resolve.context import Context
from tfresolve.resolve.dependencies import (
    CUDA,
    CondaDependency,
    Dependency,
    FromMetadata,
    Role,
    range_of,
)
from tfresolve.resolve.solution import CudaSupply, Stack

_Offer = CudaSupply | CudaGap | None


def choose_supply(context: Context, stack: Stack) -> CudaSupply | Conflict | None:
    """Return None for a stack that uses no CUDA."""
    if stack.gpu is None:
        return None
    forced, named = context.request.cuda_from, context.requirements(stack.target).named_supplier
    if stack.gpu.build.supply not in ("any", "channel"):
        is_refused = forced not in ("auto", "pip") and stack.gpu.build != context.framework.vendor
        supply = CudaSupply("pip", "own", wheels=stack.gpu.dependencies)
        return NoCudaSupplier(stack.subject, forced, ()) if is_refused else supply
    offers = _Suppliers(context, stack)
    order = sorted(offers.in_order(), key=lambda entry: entry[0] != named)
    results = (offer() for supplier, offer in order if forced in ("auto", supplier))
    gaps: list[CudaGap] = []
    for best in results:
        if isinstance(best, CudaSupply):
            break
        gaps += filter(None, [best])
    else:
        return NoCudaSupplier(stack.subject, forced, tuple(gaps))
    if forced != "auto":
        return replace(best, reason="forced")
    if offers.locked and best.supplier not in (named, offers.locked.supplier):
        for other in results:
            if isinstance(other, CudaSupply) and other.supplier == offers.locked.supplier:
                return replace(other, reason="kept")
    return replace(best, gaps=tuple(gaps))


class _Suppliers:
    def __init__(self, context: Context, stack: Stack) -> None:
        assert stack.gpu and stack.wheel
        self._wheel = stack.wheel
        self._context = context
        self._stack = stack
        self._build, self._choices = stack.gpu
        self._finder = context.finder(stack.target)
        self._requirements = context.requirements(stack.target)
        self._asked_cuda = range_of(self._requirements.on(CUDA))
        self._is_shared = any(other.has_supply("own") for other in stack.others)
        """Whether another framework brings a CUDA, which this one must then load."""
        self.locked = context.previous.cuda(stack.target.platform.name, stack.release)

    def in_order(self) -> list[tuple[Supplier, Callable[[], _Offer]]]:
        offers: list[tuple[Supplier, Callable[[], _Offer]]] = [
            ("pip", self._from_extra),
            ("conda", self._from_channels),
            ("pip", self._from_wheels),
            ("system", lambda: CudaSupply("system", "system")),
        ]
        if self._stack.bundling:
            return [("pip", self._from_other_framework)]
        if any(self._context.uses_gpu(build.framework) for build in self._stack.from_channel):
            return [("conda", self._from_channels)]
        if self._is_shared:
            return [offer for offer in offers if offer[0] == "pip"]
        return [offer for offer in offers if offer[0] != "pip" or not self._has_rival_wheels()]

    def _has_rival_wheels(self) -> bool:
        """Whether a framework that is off the GPU brings NVIDIA's wheels for another CUDA."""
        sharing, platform = {other.framework for other in self._stack.others}, self._build.platform
        return any(
            build.supply == "own" and build.platform == platform
            for framework in self._context.frameworks[1:]
            if framework not in sharing and not self._finder.project(framework.name).index
            if not self._stack.channel_of(framework)
            for series in framework.series.values()
            for build in series.gpu
        )

    def _from_other_framework(self) -> _Offer:
        """Offer the libraries in another framework's wheel, with the compiler that it lacks."""
        compiler = self._available(suppliers.conda_set(self._build.cuda).wheels)
        return CudaSupply("bundled", "shared", wheels=compiler)

    def _from_extra(self) -> _Offer:
        """Offer the wheels that the framework's own extra names, if it has that extra."""
        name, extra = self._context.framework.name, self._context.framework.cuda_extra
        origin = FromMetadata(name, self._stack.release, extra)
        requirements = self._finder.requirements(self._wheel, extra) if extra else []
        listed = [Dependency.of(requirement, origin, name) for requirement in requirements]
        wanted = [wheel for wheel in listed if not suppliers.has_role(wheel.name, "unwanted-wheel")]
        supply = CudaSupply("pip", "extra", omits_wheels=wanted != listed)
        return self._with_wheels(supply, wanted) if listed else None

    def _from_wheels(self) -> _Offer:
        toolkits = {str(toolkit.cuda) for toolkit in self._choices.toolkits}
        for row in suppliers.wheel_sets():
            if row.cuda in toolkits:
                wheels = [Dependency.of(package, Role.GPU) for package in row.packages]
                cudnn = Dependency(row.cudnn, origin=Role.GPU)
                return self._with_wheels(CudaSupply("pip", "wheels"), [*wheels, cudnn])
        return CudaGap(self._choices.toolkits[0].cuda)

    def _from_channels(self) -> _Offer:
        python = bridge.python_problem(self._requirements, self._stack.target)
        if self._stack.conda and self._context.conda.solve(python.plus(self._stack.conda)):
            python = python.plus(self._stack.conda)  # Or else the full solve says what fails.
        for row, texts in self._conda_options():
            packages = tuple(
                CondaDependency(t, Dependency(matchspec.parse(t).name, origin=Role.GPU, written=t))
                for t in texts
            )
            if self._context.conda.solve(python.plus(packages)):
                wheels = self._available(row.wheels) if self._build.supply == "any" else ()
                return CudaSupply("conda", "channel", packages, wheels)
        return CudaGap(self._choices.toolkits[0].cuda, tuple(self._context.sources.channels.names))

    def _conda_options(self) -> Iterator[tuple[suppliers.CondaSet, list[str]]]:
        """Yield sets of specs: the locked versions first, then those of the build."""
        locked = self.locked and Version(minor_of(self.locked.version))
        for toolkit in sorted(self._choices.toolkits, key=lambda t: t.cuda != locked):
            row = suppliers.conda_set(str(toolkit.cuda))
            cuda = starting_with(str(toolkit.cuda)) & self._asked_cuda
            cudnns = [self._choices.cudnn]
            if toolkit.cuda == Version(self._build.cuda):
                cudnns.insert(0, self._choices.cudnn & starting_with(self._build.cudnn))
            if self.locked and toolkit.cuda == locked:
                cudnns.insert(0, self._choices.cudnn & starting_with(self.locked.cudnn))
            for cudnn in filter(overlap, cudnns):
                pair = ((row.toolkit, cuda), (row.cudnn, cudnn))
                yield row, [*(matchspec.from_specifier(*part) for part in pair), *row.packages]

    def _with_wheels(self, supply: CudaSupply, wheels: list[Dependency]) -> _Offer:
        """Add wheels to a supply, limited to the CUDA and cuDNN that are left to choose from."""
        toolkits = sorted(toolkit.cuda for toolkit in self._choices.toolkits)
        later = [t.cuda for t in hardware.toolkits() if t.cuda > toolkits[-1]]
        ranges: dict[suppliers.Role, SpecifierSet] = {
            "runtime-wheel": SpecifierSet(f">={toolkits[0]}" + (f",<{later[0]}" if later else "")),
            "cudnn-wheel": self._choices.cudnn,
        }
        if self._is_shared:
            supply = replace(supply, reason="shared")
            wheels = list(map(_unpinned, wheels))
            ranges["runtime-wheel"] = self._build.shareable_cuda & self._asked_cuda
        limits = [
            Dependency(wheel.name, specifier, origin=Role.GPU)
            for wheel in wheels
            for role, specifier in ranges.items()
            if suppliers.has_role(wheel.name, role)
        ]
        for wheel in wheels:
            self._finder.prefetch(wheel.name)
        for wheel in wheels:
            if not self._has_wheel(wheel, *(limit for limit in limits if limit.name == wheel.name)):
                return CudaGap(wheel=wheel)
        return replace(supply, wheels=(*wheels, *limits))

    def _available(self, wheels: Iterable[Requirement]) -> tuple[Dependency, ...]:
        return tuple(filter(self._has_wheel, (Dependency.of(wheel, Role.GPU) for wheel in wheels)))

    def _has_wheel(self, *limits: Dependency) -> bool:
        """NVIDIA's sdists don't count: they are placeholders that only raise an error."""
        ranked = self._finder.ranked(limits[0].name, [limit.specifier for limit in limits])
        return any(candidate.is_wheel for candidate in ranked)


def _unpinned(wheel: Dependency) -> Dependency:
    is_compiler = suppliers.has_role(wheel.name, "compiler-wheel")
    return wheel if is_compiler else Dependency(wheel.name, origin=Role.GPU)
