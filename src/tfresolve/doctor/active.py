"""Find out whether the framework in some Python sees a GPU, and if not, why."""

from dataclasses import dataclass
from typing import Any

from packaging.version import InvalidVersion, Version

from tfresolve.install.interpreter import Interpreter
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.machine import Computer
from tfresolve.verify.diagnose import Finding, diagnose
from tfresolve.verify.prober import probe

_TIME_LIMIT = 300


@dataclass(frozen=True)
class Active:
    python: str
    release: str | None = None
    gpus: int = 0
    problem: str = ""
    """Why it sees no GPU."""
    findings: tuple[Finding, ...] = ()


def examine(interpreter: Interpreter, computer: Computer, framework: Framework) -> Active:
    python = str(interpreter.python)
    outcome = probe(interpreter, framework.name, "survey", _TIME_LIMIT)
    findings = tuple(f for f in diagnose([*outcome.output, outcome.failure]) if not f.harmless)
    if outcome.failure:
        problem = f"{framework.title} fails there: {outcome.failure}"
        return Active(python, problem=problem, findings=findings)
    if outcome.result is None:
        return Active(python, problem=f"it has no {framework.title}")
    seen = outcome.result
    if seen["gpus"]:
        return Active(python, seen["version"], seen["gpus"])
    problem = _why_no_gpu(seen, computer, framework)
    relevant = findings if seen["cuda"] and computer.gpus else ()
    return Active(python, seen["version"], 0, problem, relevant)


def _why_no_gpu(seen: dict[str, Any], computer: Computer, framework: Framework) -> str:
    """Explain the failures that leave no message in the log."""
    if not computer.gpus:
        return computer.driver_fault or "this machine shows no NVIDIA GPU"
    if seen["cuda"]:
        return "it can't load its CUDA libraries, or the driver doesn't fit them"
    facts = framework.facts_for(computer.platform)
    if facts.gpu_limit and not _has_cuda_build(framework, seen["version"], computer.platform):
        return f"{facts.gpu_limit}; {facts.alternative}"
    family = sorted(set(seen["distributions"]).intersection(framework.distributions))
    if len(family) > 1:
        return f"{' and '.join(family)} are both installed, and the CPU build overwrote the other"
    return f"this build of {framework.title} is for the CPU only"


def _has_cuda_build(framework: Framework, version: str, platform: str) -> bool:
    try:
        return framework.cuda_build(platform, Version(version)) is not None
    except InvalidVersion:
        return True
