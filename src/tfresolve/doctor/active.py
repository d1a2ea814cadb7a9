"""Whether the TensorFlow of some Python sees a GPU, and if not, why."""

from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from tfresolve.install.interpreter import Interpreter
from tfresolve.knowledge import stacks
from tfresolve.knowledge.messages import Finding, diagnose
from tfresolve.model.machine import Computer
from tfresolve.verify.prober import probe

_TIME_LIMIT = 300


@dataclass(frozen=True)
class Active:
    python: str
    tensorflow: str | None = None
    gpus: int = 0
    problem: str = ""
    """Why it sees no GPU."""
    findings: tuple[Finding, ...] = ()


def examine(interpreter: Interpreter, computer: Computer) -> Active:
    python = str(interpreter.python)
    outcome = probe(interpreter, "survey", _TIME_LIMIT)
    findings = tuple(f for f in diagnose([*outcome.output, outcome.failure]) if not f.harmless)
    if outcome.failure:
        return Active(
            python, problem=f"TensorFlow fails there: {outcome.failure}", findings=findings
        )
    if outcome.result is None:
        return Active(python, problem="it has no TensorFlow")
    seen = outcome.result
    if seen["gpus"]:
        return Active(python, seen["version"], seen["gpus"])
    problem = _why_not(seen["version"], seen["cuda"], seen["distributions"], computer)
    relevant = findings if seen["cuda"] and computer.cards else ()
    return Active(python, seen["version"], 0, problem, relevant)


def _why_not(version: str, has_cuda: bool, distributions: list[str], computer: Computer) -> str:
    """The silent ways, which leave no message to read."""
    if not computer.cards:
        return computer.driver_fault or "this machine shows no NVIDIA card"
    if has_cuda:
        return "it can't load its CUDA libraries, or the driver doesn't fit them"
    facts = stacks.platform_facts(computer.platform)
    if facts.gpu_limit and not _has_cuda_build(version, computer.platform):
        return f"{facts.gpu_limit}; {facts.alternative}"
    family = sorted(set(distributions).intersection(stacks.names().all))
    if len(family) > 1:
        return f"{' and '.join(family)} are both installed, and the CPU build overwrote the other"
    return "this build of TensorFlow is for the CPU only"


def _has_cuda_build(version: str, platform: str) -> bool:
    try:
        return stacks.series_of(Version(version)).cuda_build(platform, Version(version)) is not None
    except InvalidVersion:
        return True
