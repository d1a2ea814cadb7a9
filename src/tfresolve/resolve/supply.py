"""Who supplies CUDA and cuDNN: the first that has all of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import drivers, stacks, suppliers
from tfresolve.knowledge.stacks import CudaBuild
from tfresolve.lock.model import Supplier
from tfresolve.model import matchspec
from tfresolve.model.versions import minor_of, overlap, starting_with
from tfresolve.parsers import lenient
from tfresolve.resolve import conda_half, hardware
from tfresolve.resolve.kept import KEPT
from tfresolve.resolve.needs import TENSORFLOW, CondaNeed, Need, Obstacle, need_of
from tfresolve.resolve.scope import Scope
from tfresolve.resolve.stacks import Stack
from tfresolve.resolve.wishes import CUDA

_WHO = "the GPU needs"


@dataclass(frozen=True)
class Supply:
    supplier: Supplier
    reason: str
    conda: tuple[CondaNeed, ...] = ()
    wheels: tuple[Need, ...] = ()
    remarks: tuple[str, ...] = ()


class _Lacks(Exception):
    """Says what a supplier doesn't have."""


def choose(scope: Scope, stack: Stack, build: CudaBuild) -> Supply:
    offers = _Offers(scope, stack, build)
    if build is stacks.vendor_build():
        remark = f"{build.distribution} is NVIDIA's build, which tfresolve has not proven"
        return Supply("pip", f"{build.distribution} depends on them", remarks=(remark,))
    order = [
        ("pip", offers.own_extra),
        ("conda", offers.conda),
        ("pip", offers.wheels),
        ("system", offers.system),
    ]
    forced, named = scope.request.cuda_from, scope.wishes(stack.target).named_supplier
    order.sort(key=lambda entry: entry[0] != named)
    passed_over: list[str] = []
    supplies = _offered((o for supplier, o in order if forced in ("auto", supplier)), passed_over)
    best = next(supplies, None)
    if best is None:
        raise Obstacle(
            f"{forced} can't supply the CUDA for {stack}", passed_over, knobs=["cuda_from"]
        )
    if forced != "auto":
        return replace(best, reason=f"you ask for --cuda-from {forced}")
    best = replace(best, reason="; ".join(passed_over) or best.reason)
    if offers.kept and best.supplier not in (named, offers.kept.supplier):
        same = (replace(s, reason=KEPT) for s in supplies if s.supplier == offers.kept.supplier)
        return next(same, best)
    return best


def _offered(offers: Iterable[Callable[[], Supply]], lacks: list[str]) -> Iterator[Supply]:
    for offer in offers:
        try:
            yield offer()
        except _Lacks as lack:
            lacks += lack.args


class _Offers:
    def __init__(self, scope: Scope, stack: Stack, build: CudaBuild) -> None:
        self._scope = scope
        self._stack = stack
        self._build = build
        self.kept = scope.kept.cuda(stack.target.platform.name, stack.release)
        self._finder = scope.finder(stack.target)
        self._wishes = scope.wishes(stack.target)
        self._choices = hardware.cuda_choices(
            build, stack.release, self._wishes, scope.request.hardware, stack.target.platform
        )

    def own_extra(self) -> Supply:
        extra, target = stacks.names().cuda_extra, self._stack.target
        requires = map(lenient.requirement, self._finder.metadata(self._stack.wheel).requires)
        listed = [
            need_of(requirement, f"{TENSORFLOW}[{extra}] {self._stack.release} needs", TENSORFLOW)
            for requirement in filter(None, requires)
            if target.holds(requirement.marker, extra) and not target.holds(requirement.marker)
        ]
        if not listed:
            raise _Lacks
        wanted = [need for need in listed if not suppliers.plays(need.name, "unwanted-wheel")]
        remark = (
            f"TensorRT is left out of {extra}: PyPI lacks its wheels, and TensorFlow needs none"
        )
        return Supply(
            "pip",
            f"TensorFlow's {extra} extra names them",
            wheels=self._fitted(wanted),
            remarks=(remark,) if wanted != listed else (),
        )

    def wheels(self) -> Supply:
        toolkits = {str(toolkit.cuda) for toolkit in self._choices.toolkits}
        for row in suppliers.wheel_sets():
            if row.cuda in toolkits:
                needs = [*(need_of(r, _WHO) for r in row.packages), Need(row.cudnn, who=_WHO)]
                return Supply(
                    "pip", "NVIDIA's wheels have its libraries", wheels=self._fitted(needs)
                )
        raise _Lacks(f"NVIDIA's wheels lack CUDA {self._choices.toolkits[0].cuda}")

    def conda(self) -> Supply:
        target, channels = self._stack.target, self._scope.sources.channels
        python = conda_half.python_problem(self._scope, target)
        for row, needs in self._conda_options():
            if self._scope.conda.solve(python.plus(needs)):
                wheels = tuple(need_of(requirement, _WHO) for requirement in row.wheels)
                reason = "the channel has the versions that this build loads"
                return Supply("conda", reason, needs, tuple(filter(self._available, wheels)))
        cuda = self._choices.toolkits[0].cuda
        names = " or ".join(channels.names)
        raise _Lacks(f"{names} lacks CUDA {cuda} or its cuDNN for {target.platform.name}")

    def system(self) -> Supply:
        return Supply("system", "")

    def _conda_options(self) -> Iterator[tuple[suppliers.CondaSet, tuple[CondaNeed, ...]]]:
        """What is kept comes first, then what the build was compiled against and tested with."""
        kept_cuda = self.kept and Version(minor_of(self.kept.version))
        for toolkit in sorted(self._choices.toolkits, key=lambda t: t.cuda != kept_cuda):
            row = suppliers.conda_set(str(toolkit.cuda))
            cuda = starting_with(str(toolkit.cuda))
            for need in self._wishes.on(CUDA):
                cuda &= need.specifier
            cudnns = [self._choices.cudnn]
            if toolkit.cuda == Version(self._build.cuda):
                cudnns.insert(0, self._choices.cudnn & starting_with(self._build.cudnn))
            if self.kept and toolkit.cuda == kept_cuda:
                cudnns.insert(0, self._choices.cudnn & starting_with(self.kept.cudnn))
            for cudnn in filter(overlap, cudnns):
                texts = [
                    matchspec.from_specifier(row.toolkit, cuda),
                    matchspec.from_specifier(row.cudnn, cudnn),
                    *row.packages,
                ]
                yield row, tuple(CondaNeed(text, f"{_WHO} {text}") for text in texts)

    def _fitted(self, needs: list[Need]) -> tuple[Need, ...]:
        """Narrowed to the CUDA and cuDNN that are left to choose from."""
        toolkits = sorted(toolkit.cuda for toolkit in self._choices.toolkits)
        later = [t.cuda for t in drivers.toolkits() if t.cuda > toolkits[-1]]
        cuda = SpecifierSet(f">={toolkits[0]}" + (f",<{later[0]}" if later else ""))
        limits = [
            Need(need.name, limit, who=_WHO)
            for need in needs
            for role, limit in (("runtime-wheel", cuda), ("cudnn-wheel", self._choices.cudnn))
            if suppliers.plays(need.name, role)  # type: ignore[arg-type]
        ]
        for need in needs:
            self._scope.sources.ahead(self._scope.sources.index.project, need.name)
        for need in needs:
            own_limits = [limit for limit in limits if limit.name == need.name]
            if not self._available(need, *own_limits):
                raise _Lacks(f"no wheel of {need.text} fits")
        return (*needs, *limits)

    def _available(self, *needs: Need) -> bool:
        """As a wheel: NVIDIA's sdists are placeholders that only raise an error."""
        ranked = self._finder.ranked(needs[0].name, [need.specifier for need in needs])
        return any(candidate.is_wheel for candidate in ranked)
