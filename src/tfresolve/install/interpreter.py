"""Runs scripts in a Python other than tfresolve's own."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

PAYLOAD = Path(__file__).parents[1] / "payload"

_KEPT_LINES = 1000


@dataclass(frozen=True)
class ProcessResult:
    code: int | None
    """The exit code, or None if it ran out of time."""
    output: bytes
    """The last lines of stdout and stderr, together."""


@dataclass(frozen=True)
class Interpreter:
    python: Path
    variables: Mapping[str, str]
    wine: str = ""
    """The program that runs a Windows Python on Linux."""

    def wine_path(self, path: Path) -> str:
        return wine_path(path, self.wine)

    def run(
        self, arguments: Sequence[str], cwd: Path, time_limit: float | None = None, **variables: str
    ) -> ProcessResult:
        """Run this Python with extra `variables`.

        After `time_limit` seconds, or on Ctrl-C, it is killed with the processes that it started.
        """
        command = [*filter(None, [self.wine]), str(self.python), *arguments]
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**self.variables, "PYTHONIOENCODING": "utf-8", **variables},
            stdin=subprocess.PIPE,  # Under Wine, Python starts only if all three are pipes.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # So that it leads a process group. Windows ignores this.
        )
        assert process.stdin and process.stdout
        process.stdin.close()
        # Not `communicate`: it waits for the pipe to close, and a child's child may hold that open.
        lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        reader = threading.Thread(target=_drain, args=(process.stdout, lines), daemon=True)
        reader.start()
        try:
            code = process.wait(time_limit)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            if process.returncode is None:
                _kill_with_children(process)
        reader.join(2)
        return ProcessResult(code, b"".join(lines.copy()))


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):  # They may have ended just now.
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _drain(pipe: IO[bytes], lines: deque[bytes]) -> None:
    with pipe:
        while line := pipe.readline(1 << 14):
            lines.append(line)


def wine_path(path: Path, wine: str) -> str:
    """Return a path as programs under Wine write it, or unchanged if `wine` is empty."""
    return "Z:" + str(path).replace("/", "\\") if wine else str(path)


def last_lines(output: bytes, count: int = 15) -> list[str]:
    """Return the last lines of a program's output that aren't blank, shortened for a message."""
    lines = output.decode("utf-8", "replace").splitlines()
    return [line[:400] for line in lines if line.strip()][-count:]
