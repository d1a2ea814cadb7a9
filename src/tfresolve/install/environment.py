"""Describes a prefix, and the variables with which programs start in it."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfresolve.errors import InstallError
from tfresolve.files import write_atomically
from tfresolve.install.interpreter import PAYLOAD, Interpreter, last_lines, wine_path
from tfresolve.model.target import Target

_WINDOWS_PATH = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")
_STATE = "conda-meta/state"
_PYTHON_SETTINGS = ("PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONUSERBASE", "VIRTUAL_ENV")
_PRINT_VARIABLES = "import json, os; print(); print(json.dumps(dict(os.environ)))"


@dataclass(frozen=True)
class Environment:
    prefix: Path
    target: Target
    inherited: Mapping[str, str]
    """The caller's environment variables."""
    wine: str = ""
    """The program that runs a Windows prefix on Linux."""

    @property
    def python(self) -> Path:
        return self.prefix / ("python.exe" if self.target.platform.windows else "bin/python")

    @property
    def site_packages(self) -> Path:
        return self.prefix / self.target.site_packages

    @property
    def scripts(self) -> Path:
        return self.prefix / ("Scripts" if self.target.platform.windows else "bin")

    def wine_path(self, path: Path) -> str:
        return wine_path(path, self.wine)

    def variables(self) -> dict[str, str]:
        """Return the variables as `conda activate` sets them, with the user's site-packages off."""
        variables = {k: v for k, v in self.inherited.items() if k != "PYTHONHOME"}
        variables |= {
            "CONDA_PREFIX": self.wine_path(self.prefix),
            "CONDA_DEFAULT_ENV": self.prefix.name,
            "PYTHONNOUSERSITE": "1",
            # Installing compiled it all, and a prefix in use may be shared or read-only.
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        with suppress(OSError, ValueError, KeyError):
            variables |= json.loads((self.prefix / _STATE).read_bytes())["env_vars"]
        names = _WINDOWS_PATH if self.target.platform.windows else ("bin",)
        folders = [self.wine_path(self.prefix / name) for name in names]
        if self.wine:
            return variables | {"WINEPATH": ";".join(folders)}
        variables["PATH"] = os.pathsep.join([*folders, variables.get("PATH", os.defpath)])
        return self._run_activation_scripts(variables)

    def set_variables(self, variables: Mapping[str, str]) -> None:
        """Store variables as `conda env config vars` does, so that `conda activate` sets them."""
        if variables:
            write_atomically(self.prefix / _STATE, json.dumps({"env_vars": variables}).encode())
        else:
            (self.prefix / _STATE).unlink(missing_ok=True)

    @cached_property
    def interpreter(self) -> Interpreter:
        """Return the environment's Python, isolated from the caller's Python settings."""
        variables = {k: v for k, v in self.variables().items() if k not in _PYTHON_SETTINGS}
        return Interpreter(self.python, variables, self.wine)

    def _run_activation_scripts(self, variables: dict[str, str]) -> dict[str, str]:
        """Run the packages' activation scripts in a shell, and return the resulting variables."""
        windows = self.target.platform.windows
        folder = self.prefix / "etc/conda/activate.d"
        if not any(folder.glob("*.bat" if windows else "*.sh")):
            return variables
        # Paths travel in variables, where no shell takes them for code.
        helper = {"TFRESOLVE_PYTHON": sys.executable, "TFRESOLVE_CODE": _PRINT_VARIABLES}
        if windows:
            command = ["cmd", "/d", "/c", str(PAYLOAD / "activate.bat")]
        else:
            command = [shutil.which("bash") or "sh", str(PAYLOAD / "activate.sh")]
        done = subprocess.run(command, env=variables | helper, capture_output=True)
        try:
            activated: dict[str, str] = json.loads(done.stdout.splitlines()[-1])
        except (ValueError, IndexError):
            raise InstallError(
                f"an activation script in {folder} failed",
                details=last_lines(done.stderr),
                hint="run `tfresolve install` to repair the environment",
            ) from None
        return {name: value for name, value in activated.items() if name not in helper}
