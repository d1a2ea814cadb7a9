"""Say why each part of a stack, and each package, has its version and no newer one."""

from collections.abc import Iterator

from tfresolve.knowledge.frameworks import Framework
from tfresolve.lock.model import Cuda, Decision, Part
from tfresolve.model.specs import Spec, Strength
from tfresolve.model.versions import has_upper_bound, is_exact
from tfresolve.resolve.conflicts import Conflict, Rejection
from tfresolve.resolve.dependencies import PYTHON, Dependency, Option
from tfresolve.resolve.pip.pinning import HeldBy, Hold
from tfresolve.resolve.report import phrases
from tfresolve.resolve.report.conflicts import explain
from tfresolve.resolve.solution import Choice, CudaSupply, Solution


def decisions(choice: Choice, solution: Solution, cuda: Cuda | None) -> Iterator[Decision]:
    framework, stack = choice.context.framework, solution.stack
    asked, title = choice.context.requirements(stack.target), framework.title
    reason = _reason(choice.against_newer_release, asked.on(framework.name), framework)
    wheel = f"{stack.wheel.name} wheel"
    yield Decision(title, str(stack.release), wheel, reason or "the newest release")

    python = solution.conda.python
    reason = _reason(choice.against_newer_python, asked.on(PYTHON), framework)
    newest = f"the newest that this {title} has a wheel for"
    yield Decision(Part.PYTHON.value, python.version, python.channel, reason or newest)

    if cuda and stack.build and solution.supply:
        channel = next((p.channel for p in solution.conda.packages if p.version == cuda.cudnn), "")
        supplier = {"pip": "NVIDIA's wheels", "system": "the system"}.get(cuda.supplier, channel)
        reason = _supply(solution.supply, stack.target.platform.name, framework)
        yield Decision(Part.CUDA.value, cuda.version, supplier, reason)
        reason = f"the build was made with CUDA {stack.build.cuda} and cuDNN {stack.build.cudnn}"
        yield Decision(Part.CUDNN.value, cuda.cudnn, supplier, reason)
    elif solution.gpu_dependencies:
        plugin = solution.pip[solution.gpu_dependencies[0].name].candidate
        reason = f"on a Mac, {title} reaches the GPU through this plug-in"
        yield Decision(Part.GPU.value, str(plugin.version), f"{plugin.name} wheel", reason)


def describe_hold(hold: HeldBy, framework: Framework) -> tuple[str, ...]:
    """Return the lines of a package's `held-by`."""
    if isinstance(hold, list):
        return tuple(sorted({phrases.dependency(limit, framework) for limit in hold}))
    if isinstance(hold, Rejection):
        return (f"the next release {phrases.rejection(hold)}",)
    words = {
        Hold.PROVEN: f"it is the newest version proven with this {framework.title} and Python",
        Hold.NEXT_IS_UNPROVEN: f"later releases aren't proven with this {framework.title}",
        Hold.NEXT_HAS_NO_WHEEL: "the next release has no wheel for this Python and platform",
        Hold.NEXT_CLASHES: "the next release clashes with other packages",
        Hold.PREVIOUS_LOCK: phrases.KEPT,
    }
    return (words[hold],)


def _reason(against_newer: Conflict | None, asked: list[Dependency], framework: Framework) -> str:
    """Say what rules out a newer version, or return the empty string if nothing does."""
    if against_newer:
        explanation = explain(against_newer, framework)
        causes = [cause for cause in against_newer.causes if not _is_users_own(cause)]
        lines = [*(phrases.dependency(cause, framework) for cause in causes), *explanation.facts]
        return ": ".join([explanation.headline, *list(dict.fromkeys(lines))[-1:]])
    for limit in asked:
        if is_exact(limit.specifier) or (limit.name == PYTHON and has_upper_bound(limit.specifier)):
            return phrases.dependency(limit, framework)
        if has_upper_bound(limit.specifier):
            return f"the newest that fits {limit.text}"
    return ""


def _is_users_own(dependency: Dependency) -> bool:
    """Whether the user wrote this limit, and so needn't be told of it."""
    origin = dependency.origin
    if isinstance(origin, Spec):
        return origin.strength is not Strength.INFERRED
    return isinstance(origin, Option) and origin is not Option.JUPYTER


def _supply(supply: CudaSupply, platform: str, framework: Framework) -> str:
    return (
        "; ".join(phrases.cuda_gap(gap, platform) for gap in supply.gaps)
        or {
            "extra": f"{framework.title}'s {framework.cuda_extra} extra names them",
            "channel": "the channel has the versions that this build loads",
            "wheels": "NVIDIA's wheels have its libraries",
            "system": "",
            "vendor": f"{framework.vendor.distribution} depends on them",
            "forced": f"you ask for --cuda-from {supply.supplier}",
            "kept": phrases.KEPT,
        }[supply.reason]
    )
