"""Runs a framework's probe in an environment, and reports how it ended."""

import json
import signal
from dataclasses import dataclass
from typing import Any

from tfresolve.files import scratch_folder
from tfresolve.install.interpreter import PAYLOAD, Interpreter, last_lines
from tfresolve.verify.report import TIME_LIMIT


@dataclass(frozen=True)
class ProbeResult:
    result: Any = None
    failure: str = ""
    output: tuple[str, ...] = ()


def probe(
    interpreter: Interpreter, framework: str, step: str, time_limit: int = TIME_LIMIT, **job: Any
) -> ProbeResult:
    """Run one step of a framework's probe. A crash or a timeout is returned as a failure."""
    with scratch_folder() as scratch:
        (scratch / "job.json").write_text(json.dumps({"step": step, **job}), encoding="ascii")
        arguments = [interpreter.wine_path(PAYLOAD / "probes" / f"{framework}.py"), "job.json"]
        # Keras and matplotlib would read and write the user's own settings.
        homes = dict.fromkeys(("KERAS_HOME", "MPLCONFIGDIR"), interpreter.wine_path(scratch))
        try:
            result = interpreter.run(arguments, scratch, time_limit, **homes)
        except OSError as error:
            return ProbeResult(None, f"can't start {interpreter.python}: {error.strerror}")
        output = tuple(last_lines(result.output, 200))
        if result.code is None:
            return ProbeResult(None, f"no answer in {time_limit} s", output)
        if result.code or not (scratch / "outcome.json").exists():
            return ProbeResult(None, _describe_exit(result.code), output)
        outcome = json.loads((scratch / "outcome.json").read_bytes())
        return ProbeResult(outcome.get("result"), outcome.get("failure", ""), output)


def _describe_exit(code: int) -> str:
    if code < 0:
        return f"Python was killed: {signal.strsignal(-code)}"
    return f"Python ended early, with exit code {code}"
