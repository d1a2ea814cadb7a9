"""Runs a framework's probe in an environment, and reports how it ended."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from tfresolve.errors import InstallError
from tfresolve.files import scratch_folder
from tfresolve.install.runner import Runner, last_lines, read_result
from tfresolve.verify.report import TIME_LIMIT


@dataclass(frozen=True)
class ProbeResult:
    result: Any = None
    failure: str = ""
    output: tuple[str, ...] = ()


def probe(
    runner: Runner, framework: str, step: str, time_limit: int = TIME_LIMIT, **job: Any
) -> ProbeResult:
    """Run one step of a framework's probe. A crash or a timeout is returned as a failure.

    The steps, and what each takes:

        driver      nothing
        import      `versions`, one of which the framework must be; other `modules` to import
        modules     the `modules` to import, where there is no framework
        compute     nothing
        libraries   the names of the CUDA `libraries`
        gpu         the kind of `device`, "GPU" or "CPU"; for TensorFlow, whether to try `xla`
        survey      nothing

    With `compat_v1=True`, TensorFlow's steps fail unless the hook for version 1 code is active.
    """
    return _run(runner, time_limit, {"framework": framework, "step": step, **job})


def probe_together(
    runner: Runner,
    frameworks: Sequence[str],
    on_gpu: Collection[str] = (),
    time_limit: int = TIME_LIMIT,
    *,
    compat_v1: bool = False,
) -> ProbeResult:
    """Import frameworks in this order in one process, and take a training step with each.

    The result has the process's CUDA `libraries`, each with the files that were loaded under its
    name, and the files that are `outside` the environment.
    """
    job = {"frameworks": list(frameworks), "on_gpu": list(on_gpu), "compat_v1": compat_v1}
    return _run(runner, time_limit, {"step": "together", **job})


def _run(runner: Runner, time_limit: int, job: dict[str, Any]) -> ProbeResult:
    with scratch_folder() as scratch:
        try:
            ended = runner.run_script("probes/run.py", job, scratch, time_limit)
        except InstallError as error:
            return ProbeResult(None, error.message)
        activity, written = (read_result(scratch / name) for name in ("during.txt", "outcome.json"))
    output = tuple(last_lines(ended.output, 200))
    if ended.code != 0 or not written:
        return ProbeResult(None, ": ".join(filter(None, [activity.decode(), ended.ending])), output)
    outcome = json.loads(written)
    return ProbeResult(outcome.get("result"), outcome.get("failure", ""), output)
