"""Running the probe in an environment, and making sense of however it ends."""

import json
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.install.environment import PAYLOAD, Environment, last_lines

TIME_LIMIT = 1800
"""In seconds, for each step. On a card that it predates, CUDA first compiles for many minutes."""


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    failure: str = ""
    output: tuple[str, ...] = ()


def probe(
    environment: Environment, step: str, time_limit: float = TIME_LIMIT, **job: Any
) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="tfresolve-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "job.json").write_text(json.dumps({"step": step, **job}), encoding="ascii")
        arguments = [environment.spelled(PAYLOAD / "probe.py"), "job.json"]
        # Keras and matplotlib would read and write the user's own settings.
        homes = dict.fromkeys(("KERAS_HOME", "MPLCONFIGDIR"), environment.spelled(scratch))
        try:
            done = environment.run_python(arguments, scratch, time_limit, homes)
        except subprocess.TimeoutExpired as expired:
            return Outcome(None, f"no answer in {time_limit:g} s", _tail(expired.output))
        except OSError as error:
            return Outcome(None, f"can't start {environment.python}: {error.strerror}")
        if done.returncode or not (scratch / "outcome.json").exists():
            return Outcome(None, _ending(done.returncode), _tail(done.stdout))
        outcome = json.loads((scratch / "outcome.json").read_bytes())
        return Outcome(outcome.get("result"), outcome.get("failure", ""), _tail(done.stdout))


def _tail(output: bytes) -> tuple[str, ...]:
    return tuple(last_lines(output, 40))


def _ending(code: int) -> str:
    if code < 0:
        return f"Python was killed: {signal.strsignal(-code)}"
    return f"Python ended early, with exit code {code}"
