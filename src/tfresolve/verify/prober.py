"""Running the probe in an environment, and making sense of however it ends."""

import json
import signal
from dataclasses import dataclass
from typing import Any

from tfresolve.files import scratch_folder
from tfresolve.install.interpreter import PAYLOAD, Interpreter, last_lines
from tfresolve.verify.report import TIME_LIMIT


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    failure: str = ""
    output: tuple[str, ...] = ()


def probe(interpreter: Interpreter, step: str, time_limit: int = TIME_LIMIT, **job: Any) -> Outcome:
    with scratch_folder() as scratch:
        (scratch / "job.json").write_text(json.dumps({"step": step, **job}), encoding="ascii")
        arguments = [interpreter.spelled(PAYLOAD / "probe.py"), "job.json"]
        # Keras and matplotlib would read and write the user's own settings.
        homes = dict.fromkeys(("KERAS_HOME", "MPLCONFIGDIR"), interpreter.spelled(scratch))
        try:
            ended = interpreter.run(arguments, scratch, time_limit, **homes)
        except OSError as error:
            return Outcome(None, f"can't start {interpreter.python}: {error.strerror}")
        output = tuple(last_lines(ended.output, 200))
        if ended.code is None:
            return Outcome(None, f"no answer in {time_limit} s", output)
        if ended.code or not (scratch / "outcome.json").exists():
            return Outcome(None, _ending(ended.code), output)
        outcome = json.loads((scratch / "outcome.json").read_bytes())
        return Outcome(outcome.get("result"), outcome.get("failure", ""), output)


def _ending(code: int) -> str:
    if code < 0:
        return f"Python was killed: {signal.strsignal(-code)}"
    return f"Python ended early, with exit code {code}"
