"""A Python other than tfresolve's own, and running a script in it."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PAYLOAD = Path(__file__).parents[1] / "payload"


@dataclass(frozen=True)
class Ended:
    code: int | None
    """None if it ran out of time."""
    output: bytes
    """Both streams."""


@dataclass(frozen=True)
class Interpreter:
    python: Path
    variables: Mapping[str, str]
    wine: str = ""
    """The program that runs a Windows Python on Linux."""

    def spelled(self, path: Path) -> str:
        return spelled(path, self.wine)

    def run(
        self, arguments: Sequence[str], cwd: Path, time_limit: float | None = None, **variables: str
    ) -> Ended:
        command = [*filter(None, [self.wine]), str(self.python), *arguments]
        # A file, since a child's child could hold a pipe open past the time limit.
        with tempfile.TemporaryFile() as output:
            try:
                code = subprocess.run(
                    command,
                    cwd=cwd,
                    env={**self.variables, "PYTHONIOENCODING": "utf-8", **variables},
                    input=b"",
                    stdout=output,
                    stderr=output,
                    timeout=time_limit,
                ).returncode
            except subprocess.TimeoutExpired:
                code = None
            output.seek(0)
            return Ended(code, output.read())


def spelled(path: Path, wine: str) -> str:
    """A path as programs write it that run under `wine`, or without if that is empty."""
    return "Z:" + str(path).replace("/", "\\") if wine else str(path)


def last_lines(output: bytes, count: int = 15) -> list[str]:
    lines = output.decode("utf-8", "replace").splitlines()
    return [line[:400] for line in lines if line.strip()][-count:]
